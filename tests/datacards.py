"""Reading a datacard back, without any of the code that wrote it."""

import pytest
import uproot


class Card:
    """A datacard, read as Combine's manual describes it."""

    def __init__(self, path):
        self.text = path.read_text(encoding="ascii")
        rows = [line.split() for line in self.text.splitlines() if not line.startswith(("#", "--"))]
        head, rest = rows[:10], rows[10:]
        keywords = "imax jmax kmax shapes bin observation bin process process rate"
        assert [row[0] for row in head] == keywords.split()
        imax, jmax, kmax, shapes, self.channels, observations, bins, processes, numbers, rates = (
            row[1:] for row in head
        )
        self.columns = list(zip(bins, processes, strict=True))
        self.signals = {name for name, number in zip(processes, numbers, strict=True) if int(number) <= 0}
        self.uncertainties = {row[0]: row[1:] for row in rest if row[1] in ("lnN", "shape")}
        self.free = [row for row in rest if row[1] == "rateParam"]
        self.statistics = [row for row in rest if row[1] == "autoMCStats"]
        assert len(rest) == len(self.uncertainties) + len(self.free) + len(self.statistics)
        assert [int(each[0]) for each in (imax, jmax, kmax)] == [
            len(set(self.channels)),
            len(set(processes)) - 1,
            len(self.uncertainties),
        ]
        with uproot.open(path.with_name(shapes[2])) as file:
            self.histograms = {key: file[key] for key in file.keys(filter_classname="TH1D", cycle=False)}
            assert len(self.histograms) == len(file.keys(filter_classname="TH1D"))
        self.patterns = shapes[3:]
        for column, rate in zip(self.columns, rates, strict=True):
            assert self.shape(*column).values().sum() == pytest.approx(float(rate))
            assert float(rate) > 0
        for name, observation in zip(self.channels, observations, strict=True):
            assert self.shape(name, "data_obs").values().sum() == pytest.approx(float(observation))

    def shape(self, region, process, systematic=""):
        path = self.patterns[bool(systematic)].replace("$CHANNEL", region).replace("$PROCESS", process)
        return self.histograms[path.replace("$SYSTEMATIC", systematic)]

    def yields(self, region, parameter=None, value=0):
        """The sum of all processes, with one parameter at ±1σ, or one free factor at that value."""
        total = 0
        for position, column in enumerate(self.columns):
            if column[0] != region:
                continue
            values = self.shape(*column).values()
            kind, *effects = self.uncertainties.get(parameter, [None, *"-" * len(self.columns)])
            if effects[position] != "-" and kind == "lnN":
                down, _, up = effects[position].rpartition("/")
                values = values * (float(down) ** -value if down and value < 0 else float(up) ** value)
            elif effects[position] != "-":
                values = self.shape(*column, parameter + ("Up" if value > 0 else "Down")).values()
                assert values.sum() > 0
            floats = any(row[0] == parameter and tuple(row[2:4]) == column for row in self.free)
            total = total + values * (value if floats else 1)
        return total
