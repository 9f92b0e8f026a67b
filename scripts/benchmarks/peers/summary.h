// What the compiled peers report, under its paths in results.json. It repeats jobs.py.
#include <TH1D.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

using Files = std::vector<std::string>;

constexpr int kBins = 10000;
const std::vector<double> kTargets{0.5, 0.7, 0.9};
std::map<std::string, double> numbers;

void summarise(const std::string &name, const TH1D &signal, const TH1D &background) {
  const auto path = "discriminants/" + name;
  const double signals = signal.Integral(0, kBins + 1), backgrounds = background.Integral(0, kBins + 1);
  double signalEfficiency = 0, backgroundEfficiency = 0, auc = 0;
  std::size_t point = 0;
  for (int bin = kBins + 1; bin >= 0; --bin) {
    const double s = signal.GetBinContent(bin) / signals, b = background.GetBinContent(bin) / backgrounds;
    auc += b * (signalEfficiency + s / 2);
    signalEfficiency += s;
    backgroundEfficiency += b;
    for (; point < kTargets.size() && signalEfficiency >= kTargets[point]; ++point)
      numbers[path + "/working_points/" + std::to_string(point) + "/inverse_background_efficiency"] =
          1 / backgroundEfficiency;
  }
  numbers[path + "/auc"] = auc;
}

void printNumbers() {
  char separator = '{';
  for (const auto &[path, value] : numbers) {
    std::printf("%c\"%s\": %.17g", separator, path.c_str(), value);
    separator = ',';
  }
  std::puts("}");
}
