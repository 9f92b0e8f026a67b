// The files that only ROOT can write. Every value follows from its entry's number, so the tests know what to expect.
#include <unistd.h>

#include <Math/Vector3D.h>
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>

const int entries = 3000;

void fill_tree(TTree& tree) {
  int n; float x, jets[3], grid[2][3]; bool flag; ULong64_t big; Double32_t packed; char word[8];
  struct { float first; int second; } pair;
  std::vector<float> vector; std::vector<bool> bits; std::vector<std::vector<float>> nested; std::string label;
  TVector3 point; ROOT::Math::XYZVector split;
  tree.Branch("n", &n); tree.Branch("x", &x); tree.Branch("flag", &flag); tree.Branch("big", &big);
  tree.Branch("jets", jets, "jets[n]/F"); tree.Branch("grid", grid, "grid[2][3]/F");
  tree.Branch("packed", &packed, "packed/d"); tree.Branch("word", word, "word/C");
  tree.Branch("pair", &pair, "first/F:second/I"); tree.Branch("point", &point); tree.Branch("split", &split);
  tree.Branch("vector", &vector); tree.Branch("bits", &bits); tree.Branch("nested", &nested); tree.Branch("label", &label);
  tree.SetBasketSize("*", 2000);
  for (int i = 0; i < entries; i++) {
    n = i % 4; x = packed = pair.first = i / 2.; flag = i % 3 == 0; big = (1ULL << 63) + i; pair.second = -i;
    for (int j = 0; j < 3; j++) { jets[j] = grid[0][j] = i + j; grid[1][j] = -j; }
    vector.assign(jets, jets + n); bits.assign(n, flag); nested.assign(i % 3, vector); point.SetX(x); split.SetX(x);
    label = flag ? "Signal" : "b"; strcpy(word, label.c_str());
    tree.Fill();
  }
  tree.ResetBranchAddresses();
}

void write_ntuple(const char* path, int compression) {
  auto model = ROOT::RNTupleModel::Create();
  auto n = model->MakeField<int>("n"); auto x = model->MakeField<float>("x"); auto flag = model->MakeField<bool>("flag");
  auto big = model->MakeField<std::uint64_t>("big"); auto label = model->MakeField<std::string>("label");
  auto jets = model->MakeField<std::vector<float>>("jets");
  auto nested = model->MakeField<std::vector<std::vector<float>>>("nested");
  auto second = model->MakeField<int>("second"); auto maybe = model->MakeField<std::optional<float>>("maybe");
  auto row = model->MakeField<std::array<float, 3>>("row");
  ROOT::RNTupleWriteOptions options;
  options.SetCompression(compression); options.SetMaxUnzippedPageSize(1024);
  auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "events", path, options);
  for (int i = 0; i < entries; i++) {
    *n = i % 4; *x = i / 2.; *flag = i % 3 == 0; *big = (1ULL << 63) + i; *second = -i; *label = *flag ? "Signal" : "b";
    for (int j = 0; j < 3; j++) (*row)[j] = i + j;
    jets->assign(row->begin(), row->begin() + *n); nested->assign(i % 3, *jets);
    if (*flag) *maybe = *x; else maybe->reset();
    writer->Fill();
    if (i % 1100 == 1099) writer->CommitCluster();
  }
}

void write_files() {
  for (int compression : {0, 101, 201, 404, 505}) {
    TFile file(Form("tree_%d.root", compression), "RECREATE", "", compression);
    TTree tree("events", ""); tree.SetAutoFlush(compression == 101 ? 0 : 1000); tree.SetWeight(0.25);
    fill_tree(tree); file.Write();
    write_ntuple(Form("ntuple_%d.root", compression), compression);
  }
  { // Written without flushing, so that the last baskets are stored inside the tree's own record.
    TFile file("embedded.root", "RECREATE"); TTree tree("events", ""); fill_tree(tree); file.WriteTObject(&tree);
  }
  { TFile file("others.root", "RECREATE");
    TChain chain("events"); chain.Add("tree_0.root"); chain.Write("chain");
    TTree bare("bare", ""); bare.Write();
    TNtuple tuple("tuple", "", "a:b"); tuple.Fill(1, 2); tuple.Write(); tuple.Fill(3, 4); tuple.Write();
    TH1F plain("plain", "", 2, 0, 1); for (double x : {-1., .2, .2, 5.}) plain.Fill(x); plain.Write();
  }
  { TFile file("updated.root", "RECREATE", "", 0); TTree tree("events", ""); fill_tree(tree); file.Write(); }
  { TFile file("updated.root", "UPDATE", "", 0); TH1D large("large", "", 50000, 0, 1); large.Write(); }
  { TFile file("updated.root", "UPDATE"); file.Delete("large;*"); }
  for (std::string how : {"never_saved", "autosaved", "written_midway"}) {
    auto file = new TFile((how + ".root").c_str(), "RECREATE");
    auto tree = new TTree("events", ""); float x; tree->Branch("x", &x, "x/F", 1000);
    for (int i = 0; i < entries; i++) {
      x = i; tree->Fill();
      if (i == 1000 && how == "autosaved") tree->AutoSave("SaveSelf");
      if (i == 1000 && how == "written_midway") file->Write();
    }
    file->Flush();
  }
  _exit(0);  // As in a crash, the last three files stay open.
}
