// The files that only ROOT can write. Every value follows from its entry's number, so the tests know what to expect.
// To write them again, run `root -l -b -q write_files.C` in this folder. They were written by ROOT 6.38.
#include <unistd.h>

#include <Math/Vector3D.h>
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>

const int entries = 600;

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
  tree.SetBasketSize("*", 1000);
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
  auto letter = model->MakeField<char>("letter"); auto letters = model->MakeField<std::vector<char>>("letters");
  auto maybe_letter = model->MakeField<std::optional<char>>("maybe_letter");
  auto row = model->MakeField<std::array<float, 3>>("row");
  ROOT::RNTupleWriteOptions options;
  options.SetCompression(compression); options.SetMaxUnzippedPageSize(256);
  auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "events", path, options);
  for (int i = 0; i < entries; i++) {
    *n = i % 4; *x = i / 2.; *flag = i % 3 == 0; *big = (1ULL << 63) + i; *second = -i; *label = *flag ? "Signal" : "b";
    for (int j = 0; j < 3; j++) (*row)[j] = i + j;
    jets->assign(row->begin(), row->begin() + *n); nested->assign(i % 3, *jets);
    if (*flag) *maybe = *x; else maybe->reset();
    *maybe_letter = *letter = i % 200 - 100; letters->assign(*n, *letter);
    writer->Fill();
    if (i % 220 == 219) writer->CommitCluster();
  }
}

// The fields whose names start with "late" are added at entry `first_late`, and are zero or empty before it.
void write_extended_ntuple(const char* path, int first_late) {
  auto model = ROOT::RNTupleModel::Create();
  auto entry = model->MakeField<int>("entry");
  auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "events", path);
  std::shared_ptr<float> late; std::shared_ptr<std::vector<float>> list; std::shared_ptr<std::string> text;
  std::shared_ptr<std::array<float, 2>> row;
  for (int i = 0; i < 100; i++) {
    if (i == first_late) {
      auto updater = writer->CreateModelUpdater();
      updater->BeginUpdate();
      late = updater->MakeField<float>("late"); list = updater->MakeField<std::vector<float>>("late_list");
      text = updater->MakeField<std::string>("late_text"); row = updater->MakeField<std::array<float, 2>>("late_row");
      updater->CommitUpdate();
    }
    *entry = i;
    if (late) { *late = i; list->assign(i % 3, i); *text = std::to_string(i); row->fill(i); }
    writer->Fill();
    if (i % 30 == 29) writer->CommitCluster();
  }
}

struct Hit {
  Double32_t ranged;  //[0,100,12]
  Float16_t shortened[2];  //[0,0,9]
  float plain;
};

struct Packed {
  int n;
  Double32_t whole;
  Double32_t angle;  //[-pi,pi]
  Double32_t fixed[2][3];  //[-1,100,14]
  Double32_t* counted;  //[n][0,100,16]
  Float16_t* half;  //[n]
  float* plain;  //[n]
  std::vector<Hit> hits;
};

// Leaves of every sort. Their reference is TTree::Draw, whose values are written beside the tree.
void write_leaves(const char* path, bool generates_offsets, bool is_flushed) {
  TFile file(path, "RECREATE"); TTree tree("events", "");
  ROOT::TIOFeatures features;
  if (generates_offsets) { features.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap); tree.SetIOFeatures(features); }
  int n; double d[6]; float f[6]; char word[400];
  struct { int run; float row[3]; int grid[2][2]; unsigned char flag; } fixed;
  struct { int count; float before; float items[3]; } counted;
  struct { float energy; char tag[400]; } tagged;
  std::vector<float> vector; std::vector<std::vector<float>> nested; std::string label;
  Packed packed; packed.counted = d; packed.half = packed.plain = f;
  tree.Branch("n", &n);
  tree.Branch("ranged", d, "ranged[n]/d[0,100,10]"); tree.Branch("ranged16", f, "ranged16[n]/f[-2,100,20]");
  tree.Branch("one", d, "one/d[-twopi,100]"); tree.Branch("three", d, "three[3]/d[0,100,8]");
  tree.Branch("shortened", d, "shortened[n]/d[0,0,7]"); tree.Branch("half", f, "half[n]/f");
  tree.Branch("floats", d, "floats[n]/d"); tree.Branch("pairs", f, "pairs[n][2]/F");
  tree.Branch("sized[n]", f, "sized[n]/F"); tree.Branch("branch", f, "leaf/F"); tree.Branch("word", word, "word/C");
  tree.Branch("fixed", &fixed, "run/I:row[3]/F:grid[2][2]/I:flag/b");
  tree.Branch("counted", &counted, "count/I:before/F:items[count]/F");
  tree.Branch("others", f, "lead/F:rest[n]/F"); tree.Branch("by_member", f, "by_member[count]/F");
  tree.Branch("tagged", &tagged, "energy/F:tag/C");
  tree.Branch("vector", &vector); tree.Branch("nested", &nested); tree.Branch("label", &label);
  tree.Branch("object.", &packed);
  tree.SetBasketSize("*", 1000);
  for (int i = 0; i < 120; i++) {
    n = packed.n = i % 4; counted.count = i % 3; fixed.run = -i; fixed.flag = i; counted.before = tagged.energy = i;
    for (int j = 0; j < 6; j++) packed.fixed[j / 3][j % 3] = f[j] = d[j] = (i - 9) / 7. + j;
    for (int j = 0; j < 3; j++) fixed.row[j] = counted.items[j] = f[j];
    for (int j = 0; j < 4; j++) fixed.grid[j / 2][j % 2] = i * j;
    label = std::string(i % 5 * 70, 'w'); strcpy(word, label.c_str()); strcpy(tagged.tag, i % 2 ? "odd" : "even");
    vector.assign(f, f + n); nested.assign(i % 3, vector);
    packed.whole = d[0]; packed.angle = sin(i) * 3; packed.hits.assign(i % 3, Hit{d[1], {f[0], -f[2]}, f[3]});
    tree.Fill();
  }
  if (is_flushed) file.Write(); else file.WriteTObject(&tree);
  tree.ResetBranchAddresses();
}

void draw_leaves() {
  TFile file("leaves.root"); auto tree = file.Get<TTree>("events");
  std::ofstream out("drawn.txt"); out.precision(17);
  for (auto name : {"ranged", "ranged16", "one", "three", "shortened", "half", "floats", "pairs", "sized", "leaf",
                    "branch", "branch.leaf", "events.n", "fixed", "fixed.row", "grid", "fixed.flag", "counted.items",
                    "before", "others.rest", "by_member", "tagged.energy", "vector", "nested", "object.whole",
                    "object.angle", "object.fixed", "object.counted", "object.half", "object.plain",
                    "object.hits.ranged", "object.hits.shortened", "object.hits.plain"}) {
    out << name;
    for (long count = tree->Draw(name, "", "goff"), i = 0; i < count; i++) out << ' ' << tree->GetV1()[i];
    out << '\n';
  }
}

void write_files() {
  write_extended_ntuple("extended.root", 40); write_extended_ntuple("not_extended.root", 0);
  gSystem->Exec("hadd -f merged.root extended.root extended.root");
  gSystem->Exec("hadd -f merged_mixed.root not_extended.root extended.root");
  gSystem->Unlink("not_extended.root");
  write_leaves("leaves.root", false, true); write_leaves("generated.root", true, true);
  write_leaves("leaves_embedded.root", false, false); draw_leaves();
  { TFile file("orders.root", "RECREATE");
    for (std::string name : {"plain", "indexed", "shuffled", "uneven", "overfilled"}) {
      TTree tree(name.c_str(), ""); int event; tree.Branch("event", &event);
      for (event = 0; event < 5; event++) { tree.Fill(); if (event == 2 && name == "uneven") tree.Branch("late", &event); }
      if (name == "overfilled") tree.GetBranch("event")->Fill();
      if (name == "indexed") tree.BuildIndex("event");
      if (name == "shuffled") tree.SetBit(TTree::kEntriesReshuffled);
      tree.Write();
    }
  }
  { TFile file("unusual.root", "RECREATE"); int event; std::string word = "w";
    TTree tree("events", ""); tree.Branch("event", &event);
    for (event = 0; event < 5; event++) { tree.Fill(); if (event == 1) tree.Branch("late", &event)->SetFirstEntry(2); }
    tree.Write();
    file.mkdir("folder")->cd();
    for (auto name : {"a/b", "a:b"}) {
      TTree named(name, ""); named.Branch("event", &event); named.Branch("word", &word); named.Fill(); named.Write();
      TH1D histogram(Form("h%s", name), "", 1, 0, 1); histogram.Fill(.5, 3); histogram.Write();
    }
  }
  { TFile file("unnamed.root", "RECREATE"); TH1D histogram("", "", 1, 0, 1); histogram.Write();
    TNtuple tuple("tuple", "", "a"); tuple.Fill(4); tuple.Write();
  }
  for (int compression : {0, 101, 201, 404, 505}) {
    TFile file(Form("tree_%d.root", compression), "RECREATE", "", compression);
    TTree tree("events", ""); tree.SetAutoFlush(compression == 101 ? 0 : 200); tree.SetWeight(0.25);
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
    TNtupleD doubles("doubles", "", "a:b"); doubles.Fill(1, 2); doubles.Write();
    TH1F plain("plain", "", 2, 0, 1); for (double x : {-1., .2, .2, 5.}) plain.Fill(x); plain.Write();
  }
  { TFile file("updated.root", "RECREATE"); TTree tree("events", ""); fill_tree(tree); file.Write(); }
  { TFile file("updated.root", "UPDATE"); file.SetCompressionLevel(0); TH1D large("large", "", 2000, 0, 1); large.Write(); }
  { TFile file("updated.root", "UPDATE"); file.Delete("large;*"); }
  for (std::string how : {"never_saved", "autosaved", "written_midway"}) {
    auto file = new TFile((how + ".root").c_str(), "RECREATE");
    auto tree = new TTree("events", ""); float x; tree->Branch("x", &x, "x/F", 500);
    for (int i = 0; i < entries; i++) {
      x = i; tree->Fill();
      if (i == 400 && how == "autosaved") tree->AutoSave("SaveSelf");
      if (i == 400 && how == "written_midway") file->Write();
    }
    file->Flush();
  }
  _exit(0);  // As in a crash, the last three files stay open.
}
