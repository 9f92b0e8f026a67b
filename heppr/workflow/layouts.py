"""Where each axis's layout comes from: an earlier run, or a presample."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import ceil, inf

import numpy as np

from heppr import io
from heppr.analysis.plan import Plan
from heppr.analysis.sources import Source
from heppr.binning.design import MOST_EXACT_CELLS, SMALL_SIGNAL, Presample
from heppr.binning.keys import to_keys
from heppr.binning.layout import Layout
from heppr.digest import digest
from heppr.fill.fine import FEW_ENTRIES
from heppr.fill.pieces import Readers
from heppr.fill.presample import presample
from heppr.fill.runners import Runner, Threads
from heppr.store import keys
from heppr.store.keys import AxisKey, Key
from heppr.store.processes import processes_of
from heppr.store.records import Records, Stored, bins_of
from heppr.workflow.design import first_layout, for_variation
from heppr.workflow.inputs import Inputs
from heppr.workflow.software import CODE

_ENTRIES = 100_000
_SMALL = 16 << 20
_FOCUSED_ENTRIES = 16_000
_MOST_AT_ONCE = 4_500_000
_MANY_SAMPLES, _FEW_SIGNALS = 48, 8


class Layouts:
    """The layouts of a plan's axes. They depend on the requests that shape each axis, and on no others."""

    def __init__(self, plan: Plan, inputs: Inputs) -> None:
        self._plan, self._inputs = plan, inputs
        self.of: dict[AxisKey, Layout] = {}
        self.shaping: dict[AxisKey, list[Key]] = {}

    def missing(self, earlier: Records, journaled: Sequence[tuple[Key, Stored]]) -> list[AxisKey]:
        """Take over the layouts that still serve, and return the axes that have none."""
        self.shaping = {}
        for key, wanted in self._plan.wanted.items():
            if wanted.shapes and not wanted.source.histogram:
                self.shaping.setdefault(wanted.axes[0], []).append(key)
        unfinished = {key: stored for key, stored in journaled if key.kind == keys.LAYOUT}
        for axis in self.shaping.keys() - self.of.keys():
            key, now = Key.of_axis(keys.LAYOUT, axis), self.stored(axis, {})
            # A file that made a run fail has since been mended, and the work on the others should not be lost for that.
            if (stored := unfinished.get(key)) is None or stored.signature != now.signature:
                stored = earlier.stored.get(key)
                if not (stored and stored.fingerprint and stored.fingerprint == now.fingerprint):
                    continue
            layout = Layout.from_arrays(stored.record)
            if self._has_edges(axis, layout, earlier if stored is earlier.stored.get(key) else None):
                self.of[axis] = layout
        return [axis for axis in self.shaping if axis not in self.of]

    def _has_edges(self, axis: AxisKey, layout: Layout, earlier: Records | None) -> bool:
        edges = self._plan.axes[axis].edges
        if np.isin(to_keys(np.array(edges, dtype=np.float64)), layout.fixed).all():
            return True
        # A threshold between the nominal entries is exact too, unless a variation moves some across it.
        if earlier is None or self._plan.config.variations:
            return False
        return bins_of(earlier, axis).has_cuts_at(edges)

    def stored(self, axis: AxisKey, arrays: Mapping[str, np.ndarray]) -> Stored:
        """Return a layout's arrays as a record, with the fingerprint of the requests and files that shaped it."""
        spec, shaping = self._plan.axes[axis], sorted(self.shaping[axis])
        wanted = [self._plan.wanted[key] for key in shaping]
        points = [point.model_dump(exclude={"name"}) for point in spec.points] if spec.focused else []
        options = spec.areas, spec.values, points
        roles = [(key.sample, key.variant, key.sample in spec.signal) for key in shaping]
        basis = digest(CODE, options, roles, [asked.signature for asked in wanted], self._inputs.max_entries)
        files = [self._inputs.fingerprint(asked.source) for asked in wanted]
        fingerprint = digest(basis, [file.text for file in files]) if all(file.is_resumable for file in files) else None
        return Stored(arrays, {"basis": basis}, fingerprint)

    def design(self, axes: Sequence[AxisKey], runner: Runner, readers: Readers, workers: int) -> None:
        """Lay out some axes from presamples."""
        plan, samples = self._plan, self._plan.config.all_samples
        process_of = {sample.name: sample.process for sample in samples}
        sizes = [sum(map(io.size, self._inputs.files(plan.selected(sample).source))) for sample in samples]
        small = max(sizes) <= _SMALL and sum(set(sizes)) <= 4 * _SMALL
        wanted = max(min(_ENTRIES, 3 * _ENTRIES // len(samples)), _ENTRIES // 8)
        if small:
            # If the presample holds all entries, each distinct score gets a bin.
            wanted = max(wanted, MOST_EXACT_CELLS // max(len(samples), 4) + 1)
        # An axis that is fine only near its working points needs no more than it takes to find those.
        quotas = {axis: min(wanted, _FOCUSED_ENTRIES) if plan.axes[axis].focused else wanted for axis in axes}
        presampled = self._presampled()
        shaping = {
            axis: [key for key in self.shaping[axis] if key.sample in presampled] or self.shaping[axis] for axis in axes
        }
        for batch in self._batches(quotas, shaping):
            together: dict[Source, list[Key]] = {}
            for key in (key for axis in batch for key in shaping[axis]):
                together.setdefault(plan.wanted[key].source, []).append(key)
            calls = []
            for source, own in together.items():
                requests = [plan.wanted[key].request for key in own]
                shares = self._inputs.shares(source, positioned=any(request.uses_position for request in requests))
                own_quotas = [quotas[plan.wanted[key].axes[0]] for key in own]
                are_signal = [self._may_be_taken_whole(key) for key in own]
                calls.append((requests, shares, own_quotas, are_signal, small, readers, plan.config.skip_bad_files))
            found = zip(together.values(), runner.map(presample, calls), strict=True)
            presamples: dict[Key, Presample] = {
                key: presample for own, taken in found for key, presample in zip(own, taken, strict=True)
            }
            designs = [
                (
                    plan.axes[axis],
                    {key.sample: presamples[key] for key in shaping[axis] if key.variant == axis.variant},
                    [presamples[key] for key in sorted(shaping[axis]) if key.variant != axis.variant],
                    process_of,
                )
                for axis in batch
            ]
            for axis, layout in zip(batch, Threads(workers).map(first_layout, designs), strict=True):
                self.of[axis] = layout if axis.variant == keys.NOMINAL else for_variation(layout)

    def _may_be_taken_whole(self, key: Key) -> bool:
        axis = self._plan.wanted[key].axes[0]
        spec = self._plan.axes[axis]
        return (
            key.sample in spec.signal
            and key.variant == axis.variant
            and not spec.focused
            and len(spec.signal) <= _FEW_SIGNALS
        )

    def _presampled(self) -> set[str]:
        """Return the samples to presample. If there are very many small ones, a few of them are enough."""
        plan, config = self._plan, self._plan.config
        every = {sample.name for sample in config.all_samples + config.observed}
        if len(config.background) <= _MANY_SAMPLES:
            return every
        sizes = [self._inputs.count(plan.selected(sample).source) or inf for sample in config.background]
        if max(sizes) > FEW_ENTRIES or sum(sizes) < MOST_EXACT_CELLS // 4:
            return every
        step = ceil(len(sizes) / _MANY_SAMPLES)
        groups = [sorted(sample.name for sample in process.samples) for process in processes_of(config.background)]
        return every - {name for names in groups for at, name in enumerate(names) if at % step}

    def _batches(self, quotas: Mapping[AxisKey, int], shaping: Mapping[AxisKey, list[Key]]) -> Iterator[list[AxisKey]]:
        batch: list[AxisKey] = []
        count = 0
        for axis, wanted in quotas.items():
            own = 0
            for key in shaping[axis]:
                most = max(wanted, SMALL_SIGNAL) if self._may_be_taken_whole(key) else wanted
                own += min(self._inputs.count(self._plan.wanted[key].source) or most, most)
            if batch and count + own > _MOST_AT_ONCE:
                yield batch
                batch, count = [], 0
            batch.append(axis)
            count += own
        yield batch
