"""Connected parts of masks, joined face to face. They are held as runs along x, which is several times faster."""

import numpy as np

from ildcad.compiled import kernel


class Parts:
    """The parts of a 3D mask, or with ``in_plane`` of each of its slices. Arrays over parts are in a fixed order."""

    def __init__(self, mask: np.ndarray, in_plane: bool = False) -> None:
        self.shape = mask.shape
        padded = np.zeros((*mask.shape[:2], mask.shape[2] + 1), bool)  # a spare column ends each row's last run
        padded[..., :-1] = mask
        edges = np.flatnonzero(np.diff(padded.ravel(), prepend=False))
        rows, columns = np.divmod(edges, mask.shape[2] + 1)
        self._rows, self._starts, self._stops = (np.array(each) for each in (rows[::2], columns[::2], columns[1::2]))
        firsts = np.searchsorted(self._rows, np.arange(mask.shape[0] * mask.shape[1] + 1))
        self._owners = _join(firsts, self._starts, self._stops, mask.shape[1], in_plane)
        self._offsets = self._rows * mask.shape[2]
        self.sizes = np.bincount(self._owners, self._stops - self._starts)
        """Voxel counts."""

    def share_in(self, region: np.ndarray) -> np.ndarray:
        """The fraction of each part that lies in a region."""
        flat = np.ascontiguousarray(np.broadcast_to(region, self.shape)).ravel()
        flat.flags.writeable = False
        counts = _counts(flat, self._offsets + self._starts, self._offsets + self._stops)
        return np.bincount(self._owners, counts) / self.sizes

    def slice_counts(self) -> np.ndarray:
        """How many slices each part spans."""
        spans = np.unique(self._owners * self.shape[0] + self._rows // self.shape[1])
        return np.bincount(spans // self.shape[0])

    def mask(self, is_chosen: np.ndarray) -> np.ndarray:
        result, runs = np.zeros(self.shape, bool), is_chosen[self._owners]
        _paint(result.ravel(), (self._offsets + self._starts)[runs], (self._offsets + self._stops)[runs])
        return result

    def one(self, number: int | np.integer) -> np.ndarray:
        return self.mask(np.arange(len(self.sizes)) == number)


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The parts of a mask that hold a seed."""
    parts = Parts(mask)
    return parts.mask(parts.share_in(seeds) > 0)


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """Add whatever the mask encloses. The first and last slices count as closed, since a scan may end mid-lung."""
    rim = np.ones(mask.shape[1:], bool)
    rim[1:-1, 1:-1] = False
    return ~touching(~mask, rim)


@kernel
def _join(firsts: np.ndarray, starts: np.ndarray, stops: np.ndarray, rows: int, in_plane: bool) -> np.ndarray:
    """Each run's part, by union-find. ``firsts`` holds each row's first run."""
    parents = np.arange(len(starts))
    for row in range(len(firsts) - 1):
        for earlier in (row - 1 if row % rows else -1, -1 if in_plane else row - rows):
            if earlier < 0:
                continue
            mine, theirs = firsts[row], firsts[earlier]
            while mine < firsts[row + 1] and theirs < firsts[earlier + 1]:
                if starts[mine] < stops[theirs] and starts[theirs] < stops[mine]:
                    a, b = mine, theirs
                    while parents[a] != parents[b]:  # climb from the higher, and hang each step on the lower
                        if parents[a] < parents[b]:
                            a, b = b, a
                        above = parents[a]
                        parents[a], a = parents[b], above
                if stops[mine] < stops[theirs]:
                    mine += 1
                else:
                    theirs += 1
    count = 0
    for run in range(len(parents)):  # a parent comes before its children, so it already holds its part's number
        is_root = parents[run] == run
        parents[run] = count if is_root else parents[parents[run]]
        count += is_root
    return parents


@kernel
def _counts(flat: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(starts), np.int64)
    for run in range(len(starts)):
        voxels, count = flat[starts[run] : stops[run]], 0
        for x in range(len(voxels)):
            count += voxels[x]
        counts[run] = count
    return counts


@kernel
def _paint(flat: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
    for run in range(len(starts)):
        flat[starts[run] : stops[run]] = True
