"""The formulas of docs/domains.md in plain NumPy. Nothing here imports the package."""

import itertools

import numpy as np
from scipy import integrate, optimize, special, stats

import reference

COPIES = range(-4, 5)


def log_mean(logs, weights):
    return reference.log_mean(logs, weights)


class Estimate:
    """`ends` is (dim, 2), infinite where open, and one turn on the `circles`."""

    def __init__(
        self,
        data,
        bandwidth,
        ends=None,
        circles=(),
        boundary="linear",
        kernel="gaussian",
        product=False,
        weights=None,
        adaptive=False,
        debias=False,
    ):
        data = np.asarray(data, float).reshape(len(data), -1)
        self.dim, self.kernel, self.product = data.shape[1], kernel, product
        self.h = np.broadcast_to(bandwidth, self.dim).astype(float)
        self.ends = np.array([(-np.inf, np.inf)] * self.dim if ends is None else ends, float)
        self.circles = list(circles)
        bounded = [k for k in range(self.dim) if np.isfinite(self.ends[k]).any()]
        bounded = [k for k in bounded if k not in circles]
        self.logged, self.mirrored = (bounded, []) if boundary == "log" else ([], bounded)
        self.centres, self.scales = self.inner(data)[0], np.ones(len(data))
        self.weights = np.ones(len(data)) if weights is None else np.array(weights, float)
        self.sources, self.data = np.arange(len(data)), data
        self.tilts = np.ones((len(data), self.dim, 2))
        if adaptive:
            logs = self.pilot(width=2.5).logpdf(self.centres)
            # The variance's multiplier.
            wanted = np.maximum(np.exp(np.average(logs, weights=self.weights) - logs), 1)
        if debias:
            self.sharpen(boundary)
        if adaptive:
            self.adapt(wanted)
        if boundary == "linear":
            self.tilt()

    def inner(self, x):
        z, stretch = x.copy(), np.ones(len(x))
        for k in self.logged:
            low, high = x[:, k] - self.ends[k, 0], self.ends[k, 1] - x[:, k]
            z[:, k] = np.log(np.where(np.isinf(low), 1, low) / np.where(np.isinf(high), 1, high))
            stretch *= 1 / low + 1 / high
        for k in self.circles:
            z[:, k] = (x[:, k] - self.ends[k, 0]) % np.ptp(self.ends[k]) + self.ends[k, 0]
        return z, stretch

    def pilot(self, width=1.0, mirrored=True):
        ends = self.ends.copy()
        ends[self.logged + ([] if mirrored else self.mirrored)] = -np.inf, np.inf
        options = {"weights": self.weights, "boundary": "reflect"}
        return Estimate(self.centres, self.h * width, ends, self.circles, **options)

    def adapt(self, wanted):
        lower = 2 ** np.floor(np.log2(wanted))
        upper_share = wanted / lower - 1
        self.scales = np.sqrt(np.append(lower, 2 * lower))
        self.weights = np.append(self.weights * (1 - upper_share), self.weights * upper_share)
        self.centres, self.tilts, self.sources = (
            np.concatenate([a, a]) for a in (self.centres, self.tilts, self.sources)
        )

    def sharpen(self, boundary):
        x, weights = self.centres, self.weights

        def fade(at):
            share = np.ones(at.shape)
            for k in self.mirrored if boundary == "linear" else ():
                gaps = np.abs(at[:, k, None] - self.ends[k]).min(axis=1)
                t = np.clip((gaps / self.h[k] - 1.5) / 3, 0, 1)
                share[:, k] = 3 * t**2 - 2 * t**3
            return share

        for _ in range(2):
            pilot, nudges = self.pilot(), 1e-5 * np.eye(self.dim)
            rises = [
                special.logsumexp([pilot.log_terms(x + e), pilot.log_terms(x - e)], axis=2)
                for e in nudges
            ]
            steps = np.transpose([up - down for up, down in rises]) / 2e-5 * self.h**2 / 2
            self.centres = self.inner_only(x + steps * fade(x))
            fading = (fade(x + 1e-7) - fade(x - 1e-7)) / 2e-7
            self.weights = weights * np.exp(np.clip((steps * fading).sum(axis=1), -1, 1))
        if self.kernel == "gamma":
            self.centres = self.centres + self.h**2 / 2

    def inner_only(self, z):
        for k in self.circles:
            z[:, k] = (z[:, k] - self.ends[k, 0]) % np.ptp(self.ends[k]) + self.ends[k, 0]
        return z

    def tilt(self):
        pilot = self.pilot(mirrored=False)
        for k, side in itertools.product(self.mirrored, (0, 1)):
            apart = np.abs(self.centres[:, k] - self.ends[k, side]) / self.h[k]
            own, across = apart / np.maximum(self.scales, 1), np.ptp(self.ends[k]) / self.h[k]
            u = np.linspace(0, min(across, 12), 401)

            def excess(b, mean, u=u):
                heights = np.exp(b * u - u * u / 2)
                return integrate.simpson(u * heights) / integrate.simpson(heights) - mean

            slopes = {}
            for row in np.flatnonzero(own < 5):
                foot = self.centres[row].copy()
                foot[k] = self.ends[k, side]
                if tuple(foot) not in slopes:
                    mean = special.softmax(pilot.log_terms(foot[None])[0]) @ apart
                    edge = -1 if excess(-1, mean) > 0 else 2 if excess(2, mean) < 0 else None
                    slopes[tuple(foot)] = edge or optimize.brentq(excess, -1, 2, (mean,))
                self.tilts[row, k, side] = np.exp(min(-2 * slopes[tuple(foot)] * own[row], 3))

    def log_kernel(self, offsets):
        """Of (m, k, dim) offsets from the centres."""
        widths = self.h * self.scales[:, None]
        if self.kernel == "gamma":
            a = widths[:, 0] ** -2
            return stats.loggamma.logpdf(offsets[..., 0] + np.log(a), a)
        if self.kernel == "vonmises":
            logs = stats.norm.logpdf(offsets, scale=widths)
            for k in self.circles:
                radius = np.ptp(self.ends[k]) / (2 * np.pi)
                angles, kappa = offsets[..., k] / radius, (radius / widths[:, k]) ** 2
                logs[..., k] = stats.vonmises.logpdf(angles, kappa) - np.log(radius)
            return logs.sum(axis=2)
        mass, sd = reference.constants(self.kernel, 1 if self.product else self.dim)
        u = np.abs(offsets) * sd / widths
        u = u if self.product else np.linalg.norm(u, axis=2, keepdims=True)
        logs = (reference.log_profile(self.kernel, u) - np.log(mass)).sum(axis=2)
        return logs - np.log(widths / sd).sum(axis=1)

    def preimages(self, z, k):
        """The coordinates that fold onto `z` on axis k, each with its tilt."""
        (low, high), width = self.ends[k], np.ptp(self.ends[k])
        if k in self.circles and self.kernel != "vonmises":
            return [(z + j * width, 1.0) for j in COPIES]
        if k not in self.mirrored:
            return [(z, 1.0)]
        if np.isinf(width):
            side = int(np.isinf(low))
            return [(z, 1.0), (2 * self.ends[k, side] - z, self.tilts[:, k, side])]
        return [
            (
                low + j * width + (high - z if j % 2 else z - low),
                self.tilts[:, k, int(j > 0)] if j else 1.0,
            )
            for j in COPIES
        ]

    def log_terms(self, z):
        """(m, k) logs of each weighted, folded kernel at inner points."""
        total = -np.inf
        for choice in itertools.product(*(self.preimages(z[:, k], k) for k in range(self.dim))):
            points = np.stack([coordinate for coordinate, _ in choice], axis=1)
            tilts = sum(np.log(tilt) for _, tilt in choice)
            total = np.logaddexp(total, self.log_kernel(points[:, None] - self.centres) + tilts)
        with np.errstate(divide="ignore"):
            return total + np.log(self.weights)

    def masses(self):
        masses = self.weights.copy()
        for k in self.mirrored:
            gaps = np.abs(self.centres[:, k, None] - self.ends[k]) / self.h[k]
            spilt = self.spill(np.minimum(gaps / self.scales[:, None], 99))
            masses *= 1 + ((self.tilts[:, k] - 1) * spilt).sum(axis=1)
        return masses

    def spill(self, u):
        """The kernel's mass past `u` standard deviations along an axis."""
        kernel = "gaussian" if self.kernel == "vonmises" else self.kernel
        if self.product or self.dim == 1 or kernel == "gaussian":
            return np.exp(reference.logsf([0.0], u, 1.0, kernel=kernel)).reshape(u.shape)
        mass, sd = reference.constants(kernel, self.dim)
        end = 1.0 if kernel in reference.COMPACT else 60.0
        nodes, rule = np.polynomial.legendre.leggauss(100)
        start, t = np.minimum(u * sd, end)[..., None], (nodes + 1) / 2
        r = start + (end - start) * t**2
        cap = special.betainc((self.dim - 1) / 2, 0.5, 1 - (start / r) ** 2) / 2
        sphere = 2 * np.pi ** (self.dim / 2) / special.gamma(self.dim / 2)
        shells = sphere * r ** (self.dim - 1) * reference.PROFILES[kernel](r)
        return (cap * shells * (end - start) * t) @ rule / mass

    def logpdf(self, x):
        x = np.asarray(x, float).reshape(-1, self.dim)
        inside = np.ones(len(x), bool)
        for k in self.mirrored + self.logged:
            inside &= (x[:, k] >= self.ends[k, 0]) & (x[:, k] <= self.ends[k, 1])
            if k in self.logged:
                inside &= ~np.isin(x[:, k], self.ends[k])
        logs, (z, stretch) = np.full(len(x), -np.inf), self.inner(x[inside])
        logs[inside] = special.logsumexp(self.log_terms(z), axis=1) + np.log(stretch)
        return logs - np.log(self.masses().sum())

    def pdf(self, x):
        return np.exp(self.logpdf(x))

    def leave_one_out(self):
        z, stretch = self.inner(self.data)
        others = np.arange(len(z))[:, None] != self.sources
        logs = special.logsumexp(np.where(others, self.log_terms(z), -np.inf), axis=1)
        return logs + np.log(stretch) - np.log(others @ self.masses())
