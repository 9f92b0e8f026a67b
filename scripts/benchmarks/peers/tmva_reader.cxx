// TMVA::Reader on two threads, each with a reader of its own, in a compiled RDataFrame.
#include <ROOT/RDataFrame.hxx>
#include <TMVA/Reader.h>

#include <array>
#include <filesystem>
#include <utility>

#include "summary.h"

constexpr std::size_t kInputs = 20, kThreads = 2;
template <std::size_t> using Input = float;

// Aligned, so that two threads never write to one cache line.
struct alignas(128) Forest {
  std::array<float, kInputs> inputs;
  TMVA::Reader reader{"Silent"};
};

template <std::size_t... Index> void forest(const Files &files, std::index_sequence<Index...>) {
  const std::vector<std::string> names{("x" + std::to_string(Index))...};
  const auto weights = std::filesystem::path(files.at(0)).replace_filename("bdt.weights.xml").string();
  std::array<Forest, kThreads> forests;
  for (auto &each : forests) {
    (each.reader.AddVariable(names[Index], &each.inputs[Index]), ...);
    each.reader.BookMVA("BDT", weights);
  }
  auto score = [&](unsigned slot, Input<Index>... values) {
    forests[slot].inputs = {values...};
    return forests[slot].reader.EvaluateMVA("BDT");
  };
  std::vector<TH1D> filled;
  for (const auto &file : files)
    filled.push_back(*ROOT::RDataFrame("Events", file)
                          .DefineSlot("bdt", score, names)
                          .template Histo1D<double, float>({"", "", kBins, -1, 1}, "bdt", "weight"));
  summarise("bdt", filled.at(0), filled.at(1));
}

int main(int count, char **arguments) {
  const Files words(arguments + 1, arguments + count);
  if (words.size() < 2 || words.back() == "--help") {
    std::puts("usage: tmva_reader forest SIGNAL BACKGROUND");
    return 2;
  }
  ROOT::EnableImplicitMT(kThreads);
  forest(Files(words.begin() + 1, words.end()), std::make_index_sequence<kInputs>());
  printNumbers();
}
