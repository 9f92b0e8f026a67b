// RDataFrame on two threads, with every column's type given so that nothing is compiled at run time.
#include <ROOT/RDFHelpers.hxx>
#include <ROOT/RDataFrame.hxx>
#include <ROOT/RVec.hxx>

#include <cmath>

#include "summary.h"

using Histograms = std::map<std::string, ROOT::RDF::RResultPtr<TH1D>>;
using ROOT::RVecF, ROOT::RVecI;

void standard(const Files &files) {
  const std::map<std::string, std::pair<double, double>> scores{
      {"nn", {0, 1}}, {"bdt", {-1, 1}}, {"fisher", {-100, 100}}};
  std::vector<Histograms> samples;
  std::vector<ROOT::RDF::RResultHandle> handles;
  // The first half of the files are the signal's.
  const auto middle = files.begin() + files.size() / 2;
  for (const auto &own : {Files(files.begin(), middle), Files(middle, files.end())}) {
    auto frame = ROOT::RDataFrame("Events", own)
                     .Filter([](float pt, float eta) { return pt > 30 && std::abs(eta) < 2.5; }, {"pt", "eta"});
    auto &booked = samples.emplace_back();
    for (const auto &[name, range] : scores) {
      booked[name] = frame.Histo1D<float, float>({"", "", kBins, range.first, range.second}, name, "weight");
      handles.emplace_back(booked[name]);
    }
  }
  ROOT::RDF::RunGraphs(handles);
  for (const auto &[name, range] : scores) summarise(name, *samples.at(0)[name], *samples.at(1)[name]);
}

void jets(const Files &files) {
  const std::vector<std::string> taggers{"Jet_btagDeepFlavB", "Jet_btagPNetB"};
  const std::map<std::string, int> flavours{{"b", 5}, {"c", 4}, {"light", 0}};
  auto frame = ROOT::RDataFrame("Events", files)
                   .Define("good", [](const RVecF &pt, const RVecF &eta) { return pt > 20 && abs(eta) < 2.4; },
                           {"Jet_pt", "Jet_eta"});
  std::map<std::string, Histograms> booked;
  for (const auto &[flavour, code] : flavours) {
    auto chosen = frame.Define("mask", [code = code](const RVecI &good, const RVecI &id) { return good && id == code; },
                               {"good", "Jet_hadronFlavour"});
    for (const auto &tagger : taggers)
      booked[tagger][flavour] =
          chosen.Define("score", [](const RVecF &score, const RVecI &mask) { return score[mask]; }, {tagger, "mask"})
              .Histo1D<RVecF, float>({"", "", kBins, 0, 1}, "score", "genWeight");
  }
  for (const auto &tagger : taggers)
    for (const std::string flavour : {"c", "light"})
      summarise(tagger + "/by_background/" + flavour, *booked[tagger]["b"], *booked[tagger][flavour]);
}

int main(int count, char **arguments) {
  const Files words(arguments + 1, arguments + count);
  if (words.size() < 2 || words.back() == "--help") {
    std::puts("usage: rdataframe standard|jets FILE...");
    return 2;
  }
  ROOT::EnableImplicitMT(2);
  (words[0] == "jets" ? jets : standard)(Files(words.begin() + 1, words.end()));
  printNumbers();
}
