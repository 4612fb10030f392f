"""Fitting the model of `sigmoid_model` to all curves of a screen at once.

Gauss-Newton steps on the penalised squares alternate with EM updates of the variances. A midpoint meets
only its own line's two parameters, so each step comes down to a 2 x 2 system a line.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from gpuforest.pharma.sigmoid_model import (
    MOST_EXCESS,
    Screen,
    Spread,
    State,
    best_gains,
    line_penalties,
    offsets_of,
    squares,
    state_at,
)

# The start also counts as one observation, which keeps the variances of a tiny screen above zero.
_START = np.array([8.9, np.log(1.5)])
_START_COVARIANCE = np.diag([4.0, 0.1])
_START_CURVE_VARIANCE = 4.0
_START_GAIN_VARIANCE = 0.001
_START_NOISE = 0.01
_SHIFT_VARIANCE = 9.0  # loose, but keeps the midpoints of a drug without any effect finite
_LONGEST_STEP = 3.0
_LONGEST_SCALE_STEP = 0.5
_TOLERANCE = 1e-3
_MOST_STEPS = 300
_LINE_NODES = list(zip(*np.polynomial.hermite_e.hermegauss(3), strict=True))
_MIDPOINT_NODES = np.arange(-4, 5)[:, None]  # in standard deviations


class _Doubt(NamedTuple):
    """The posterior of the linearised model."""

    lines: np.ndarray  # (lines, 2, 2) the covariance of centre and log scale
    midpoints: np.ndarray  # (curves,) the variance, given the line
    follows: np.ndarray  # (curves, 2) how a midpoint moves with its line's parameters
    gains: np.ndarray  # (curves,) the variance


def fit_sigmoids(screen: Screen) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's midpoint and scale."""
    line_of = screen.line_of
    lines = np.tile(_START, (line_of.max() + 1, 1))
    state = state_at(screen, lines[line_of, 0], lines)
    precision, shifts = np.linalg.inv(_START_COVARIANCE), np.zeros(len(line_of))
    spread = Spread(_START, precision, shifts, 1 / _START_CURVE_VARIANCE, _START_GAIN_VARIANCE, _START_NOISE)
    step_share = np.ones(len(lines))  # the share of its step that a line takes: less after an overshoot
    for _ in range(_MOST_STEPS):
        curve_steps, line_steps, posterior = _linearised(state, spread, line_of)
        curve_steps = (curve_steps * step_share[line_of]).clip(-_LONGEST_STEP, _LONGEST_STEP)
        trial = state_at(screen, state.midpoints + curve_steps, state.lines + line_steps * step_share[:, None])
        is_better = _penalised_squares(trial, spread, line_of) <= _penalised_squares(state, spread, line_of)
        state = State(
            np.where(is_better[line_of], trial.midpoints, state.midpoints),
            np.where(is_better[:, None], trial.lines, state.lines),
            np.where(is_better[line_of], trial.sums, state.sums),
        )
        step_share = np.where(is_better, np.minimum(1.25 * step_share, 1), step_share / 2)
        noise, spread = spread.noise, _likeliest_spread(screen, state, spread, posterior)
        if max(np.sqrt((curve_steps**2).mean()), abs(np.log(spread.noise / noise))) < _TOLERANCE:
            break
    return _posterior_means(screen, state, spread, posterior)


def _penalised_squares(state: State, spread: Spread, line_of: np.ndarray) -> np.ndarray:
    """For each line."""
    offsets = offsets_of(state.midpoints, state.lines, spread, line_of)
    of_curves = squares(state, spread) / spread.noise + spread.curve_precision * offsets**2
    return np.bincount(line_of, of_curves) + line_penalties(state.lines, spread)


def _by_line(line_of: np.ndarray, *terms: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(line_of, term) for term in terms])


def _linearised(state: State, spread: Spread, line_of: np.ndarray) -> tuple[np.ndarray, np.ndarray, _Doubt]:
    """The Gauss-Newton steps of the midpoints and of the lines, with the gains solved for."""
    mm, ms, ss, mr, sr, _, mf, sf, _, _ = state.sums
    excess, give = best_gains(state, spread)
    gain, give = 1 + excess, np.where(abs(excess) < MOST_EXCESS, give, 0)
    mm, ms, ss = np.array([mm - give * mf**2, ms - give * mf * sf, ss - give * sf**2]) * gain**2 / spread.noise
    mr, sr = np.array([mr - excess * mf, sr - excess * sf]) * gain / spread.noise
    prior = spread.curve_precision
    offsets = offsets_of(state.midpoints, state.lines, spread, line_of)
    variance = 1 / (mm + prior)
    own_step = (mr - prior * offsets) * variance
    by_centre, by_scale = prior * variance, -ms * variance

    hessian = _by_line(line_of, mm * by_centre, ms * by_centre, ss + ms * by_scale)[:, [[0, 1], [1, 2]]]
    hessian += spread.precision
    pull = _by_line(line_of, prior * (offsets + own_step), sr - ms * own_step)
    pull -= (state.lines - spread.mean) @ spread.precision
    covariance = np.linalg.inv(hessian)
    scale_step = (covariance[:, 1] * pull).sum(axis=1).clip(-_LONGEST_SCALE_STEP, _LONGEST_SCALE_STEP)
    centre_step = (pull[:, 0] - hessian[:, 0, 1] * scale_step) / hessian[:, 0, 0]
    curve_steps = own_step + by_centre * centre_step[line_of] + by_scale * scale_step[line_of]
    gain_variance = give * spread.noise + (give * gain * mf) ** 2 * variance
    posterior = _Doubt(covariance, variance, np.array([by_centre, by_scale]).T, gain_variance)
    return curve_steps, np.column_stack([centre_step, scale_step]), posterior


def _likeliest_spread(screen: Screen, state: State, spread: Spread, posterior: _Doubt) -> Spread:
    line_of, drug_of, prior = screen.line_of, screen.drug_of, spread.curve_precision
    offsets, excess = offsets_of(state.midpoints, state.lines, spread, line_of), best_gains(state, spread)[0]
    lag, by_scale = posterior.follows[:, 0] - 1, posterior.follows[:, 1]
    from_lines = _by_line(line_of, lag**2, lag * by_scale, by_scale**2)[:, [[0, 1], [1, 2]]]
    offset_variance, line_covariance = (
        posterior.midpoints.sum() + (from_lines * posterior.lines).sum(),
        posterior.lines.sum(axis=0),
    )
    freedom = len(offsets) + state.lines.size - prior * offset_variance - (spread.precision * line_covariance).sum()
    pulls = np.bincount(drug_of, prior * (offsets - lag * spread.shifts))
    shifts = pulls / (np.bincount(drug_of, -prior * lag) + 1 / _SHIFT_VARIANCE)
    lines = np.vstack([state.lines, _START])
    centred = lines - lines.mean(axis=0)
    return Spread(
        mean=lines.mean(axis=0),
        precision=np.linalg.inv((centred.T @ centred + line_covariance + _START_COVARIANCE) / len(lines)),
        shifts=(shifts - shifts.mean())[drug_of],
        curve_precision=(len(offsets) + 1) / ((offsets**2).sum() + offset_variance + _START_CURVE_VARIANCE),
        gain_variance=((excess**2 + posterior.gains).sum() + _START_GAIN_VARIANCE) / (len(excess) + 1),
        noise=(squares(state, spread).sum() + freedom * spread.noise + _START_NOISE) / (len(screen.x) + 1),
    )


def _posterior_means(screen: Screen, best: State, spread: Spread, posterior: _Doubt) -> tuple[np.ndarray, np.ndarray]:
    """By quadrature about the best fit. A flat curve bounds its midpoint on one side only, so that fit is biased."""
    line_of = screen.line_of
    by_scale, by_centre = np.linalg.cholesky(posterior.lines[:, ::-1, ::-1])[:, ::-1].transpose(2, 0, 1)
    midpoints, scales, log_weights = [], [], []
    for scale_node, scale_weight in _LINE_NODES:
        moved = best.lines + scale_node * by_scale
        nodes = best.midpoints + scale_node * (posterior.follows * by_scale[line_of]).sum(axis=1)
        nodes = nodes + _MIDPOINT_NODES * np.sqrt(posterior.midpoints)
        misfits = np.array([_deviances(state_at(screen, node, moved), spread) for node in nodes])
        for centre_node, centre_weight in _LINE_NODES:
            lines = moved + centre_node * by_centre
            deviances = misfits + spread.curve_precision * offsets_of(nodes, lines, spread, line_of) ** 2
            least = deviances.min(axis=0)
            densities = np.exp((least - deviances) / 2)
            mass = densities.sum(axis=0)
            of_lines = np.bincount(line_of, least - 2 * np.log(mass)) + line_penalties(lines, spread)
            midpoints.append((densities * nodes).sum(axis=0) / mass)
            scales.append(np.exp(lines[:, 1]))
            log_weights.append(np.log(scale_weight * centre_weight) + (scale_node**2 + centre_node**2 - of_lines) / 2)
    weights = softmax(log_weights, axis=0)
    return (weights[:, line_of] * midpoints).sum(axis=0), (weights * scales).sum(axis=0)[line_of]


def _deviances(state: State, spread: Spread) -> np.ndarray:
    """Twice each curve's negative log likelihood, over all gains, but for a constant."""
    return squares(state, spread) / spread.noise - np.log(best_gains(state, spread)[1])
