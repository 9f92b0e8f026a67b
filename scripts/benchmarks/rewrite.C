// Writes the tree "Events" again, entry by entry, so that the file has the layout that ROOT gives.
#include <ROOT/RDataFrame.hxx>
#include <TFile.h>
#include <TTree.h>

void rewrite(const char *from, const char *to, int compression, std::string layout) {
  if (layout == "rntuple") {
    ROOT::RDF::RSnapshotOptions options;
    options.fOutputFormat = ROOT::RDF::ESnapshotOutputFormat::kRNTuple;
    options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::EValues(compression / 100);
    options.fCompressionLevel = compression % 100;
    ROOT::RDataFrame("Events", from).Snapshot("Events", to, "", options);
    return;
  }
  TFile input(from), output(to, "RECREATE", "", compression);
  auto source = input.Get<TTree>("Events");
  auto tree = new TTree("Events", "");
  // Without clusters, baskets keep their first size of 32 kB.
  if (layout == "small-baskets") tree->SetAutoFlush(0);
  std::vector<std::array<double, 64>> buffers(source->GetNbranches());
  auto buffer = buffers.begin();
  for (auto branch : TRangeDynCast<TBranch>(source->GetListOfBranches())) {
    void *address = (buffer++)->data();
    branch->SetAddress(address);
    tree->Branch(branch->GetName(), address, branch->GetTitle());
  }
  for (Long64_t entry = 0; entry < source->GetEntries(); ++entry) {
    source->GetEntry(entry);
    tree->Fill();
  }
  output.Write("", TObject::kOverwrite);
}
