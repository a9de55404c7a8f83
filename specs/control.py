"""Feedback-error learning: control.yaml learns to drive a simulated pendulum."""

from pathlib import Path

import numpy as np

import nngraph
from nngraph.plots.sheet import panel

SPEC = Path(__file__).with_suffix(".yaml")
DT, STEPS = 0.02, 150  # a swing takes 3 seconds


def track(net, swings=20, angle=0.0):
    """The error in the angle at each step of each swing."""
    speed, pace, errors = 0.0, 2 * np.pi / (DT * STEPS), []
    for time in DT * np.arange(swings * STEPS):
        wanted = np.array([np.sin(pace * time), pace * np.cos(pace * time)])
        errors.append(wanted[0] - angle)
        feedback = 10 * errors[-1] + 4 * (wanted[1] - speed)
        torque = net(wanted) + feedback
        net.learn(wanted, torque)
        speed += DT * (torque[0] - 9.8 * np.sin(angle) - 0.5 * speed)
        angle += DT * speed
    return np.reshape(errors, (swings, STEPS))


if __name__ == "__main__":
    errors = track(nngraph.load(SPEC))
    for swing in (1, 2, 5, 10, 20):
        print(f"swing {swing:2}: rms error {np.sqrt(np.mean(errors[swing - 1] ** 2)):.4f} rad")
    with panel("control.png", None) as ax:
        ax.plot(np.arange(errors.size) / STEPS, errors.ravel())
        ax.set(xlabel="swing", ylabel="tracking error (rad)")
