// Trains a gradient-boosted forest on signal.root and background.root in the working directory.
#include <TFile.h>
#include <TMVA/DataLoader.h>
#include <TMVA/Factory.h>
#include <TTree.h>

void train(int inputs, int trees, int depth) {
  TFile signal("signal.root"), background("background.root");
  TMVA::Factory factory("training", "Silent:!DrawProgressBar:AnalysisType=Classification");
  TMVA::DataLoader loader("forest");
  for (int index = 0; index < inputs; ++index) loader.AddVariable(Form("x%d", index), 'F');
  loader.AddSignalTree(signal.Get<TTree>("Events"));
  loader.AddBackgroundTree(background.Get<TTree>("Events"));
  loader.PrepareTrainingAndTestTree("", "nTest_Signal=10:nTest_Background=10");
  factory.BookMethod(&loader, TMVA::Types::kBDT, "BDT",
                     Form("NTrees=%d:MaxDepth=%d:BoostType=Grad:Shrinkage=0.05:MinNodeSize=0.5%%", trees, depth));
  factory.TrainAllMethods();
}
