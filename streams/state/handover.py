"""The features that each worker keeps, on their way to the leader through the store's scratch folder.

It only saves work: a reclustering reads from the store the meters that no answer covers.
"""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from uuid import uuid4

import numpy as np

from loadkin.batch.features.rolling import Features, Window, joined
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.exclusions import EXCLUSIONS
from loadkin.settings.clustering import ClusterSettings
from loadkin.streams.state.writer import Kept, StateWriter

_REQUEST = "features-wanted"


@dataclass(frozen=True)
class Request:
    name: str
    origin: int

    def file(self, partition: int) -> str:
        return f"features-{self.name}-{partition}"


class Handover:
    def __init__(self, store: Store, settings: ClusterSettings) -> None:
        self._store, self._scratch, self._settings = store, store.scratch, settings

    def ask(self, origin: int) -> Request:
        request = Request(uuid4().hex, origin)
        self._scratch.save(_REQUEST, {"name": request.name, "origin": origin})
        return request

    def asked(self) -> Request | None:
        fields = self._scratch.load(_REQUEST)
        return Request(str(fields["name"]), int(fields["origin"])) if fields else None

    def answer(self, request: Request, writer: StateWriter, partitions: Collection[int]) -> None:
        """The features go under the first partition, and an empty file under each other."""
        exclusions = self._store.table(EXCLUSIONS).version()
        kept, (first, *others) = writer.kept(request.origin), sorted(partitions)
        fields = kept.features and {
            "meters": np.frombuffer("\n".join(kept.features.meters).encode(), np.uint8),
            **kept.features.arrays(),
            "version": kept.readings.version,
            "basis": self._basis(request, kept, exclusions),
        }
        self._scratch.save(request.file(first), fields or {})  # type: ignore[arg-type]
        for partition in others:
            self._scratch.save(request.file(partition), {})

    def answered(self, request: Request, partitions: int) -> bool:
        return all(self._scratch.has(request.file(partition)) for partition in range(partitions))

    def collect(self, request: Request, partitions: int) -> Kept:
        """The answers so far, without the meters that have had readings since. This ends the request."""
        self._scratch.delete(_REQUEST)
        answers = [self._scratch.load(request.file(partition)) for partition in range(partitions)]
        for partition in range(partitions):
            self._scratch.delete(request.file(partition))
        kept, shares = Kept(self._store.readings.snapshot(), None), []
        basis = self._basis(request, kept, self._store.table(EXCLUSIONS).version())
        taken: set[str] = set()
        for answer in answers:
            if not answer or not answer["meters"].size or answer["basis"] != basis:
                continue
            meters = answer["meters"].tobytes().decode().split("\n")
            unwanted = taken | self._changed(meters, int(answer["version"]), request, kept)
            wanted = np.array([meter not in unwanted for meter in meters])
            shares.append(Features.restored(meters, answer).take(wanted))
            taken.update(shares[-1].meters)
        return Kept(kept.readings, joined(shares) if taken else None)

    def _basis(self, request: Request, kept: Kept, exclusions: int) -> str:
        """Workers may differ in their settings, older readings may have lengthened the window, and a user
        may have excluded a period."""
        window = Window.before(request.origin, kept.readings, self._settings)
        return repr((astuple(window), self._settings.wavelet, self._settings.blocks, exclusions))

    def _changed(self, meters: Sequence[str], since: int, request: Request, kept: Kept) -> set[str]:
        written = self._store.readings.written(since, kept.readings.version)
        if written is None:
            return set(meters)
        before = kept.readings.until(request.origin)
        return {
            meter
            for segment in written
            if before.reach(segment).start < request.origin
            for meter in before.meters_in(segment)
        }
