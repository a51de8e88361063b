"""Patch leaving and a 20-trial bandit in pymdptoolbox. Prints values and timings as JSON.

The toolbox gets sparse matrices and the compact states that yoked uses. `solve_seconds` is the
solver's time, and `total_seconds` includes building the matrices.
"""

import json
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from itertools import product
from typing import NamedTuple

import numpy as np
from mdptoolbox import mdp
from scipy import sparse

DISCOUNT_PER_TICK = 0.99
HORIZON = 20


class DecisionProcess(NamedTuple):
    transitions: list[sparse.csr_matrix]
    """One matrix per action, shape (state_count, state_count)."""
    rewards: np.ndarray
    """Shape (state_count, action_count)."""
    initial_states: list[int]


def build_patch() -> DecisionProcess:
    """Make one step a decision. Travel beyond a harvest's 20 ticks can terminate the episode."""
    states = product(range(0, 301, 20), range(5, 106, 10))
    state_indices = {state: index for index, state in enumerate(states)}
    terminal_index = len(state_indices)
    initial_states = [index for (reward, _), index in state_indices.items() if reward == 300]
    transitions = np.zeros((2, terminal_index + 1, terminal_index + 1))
    rewards = np.zeros((terminal_index + 1, 2))
    for (reward, delay), index in state_indices.items():
        transitions[0, index, state_indices[max(reward - 20, 0), delay]] = 1
        survival_probability = DISCOUNT_PER_TICK ** (delay - 4)
        transitions[1, index, initial_states] = survival_probability / len(initial_states)
        rewards[index, 0] = DISCOUNT_PER_TICK**4 * reward
    transitions[:, :, terminal_index] = 1 - transitions.sum(axis=2)
    return DecisionProcess(list(map(sparse.csr_matrix, transitions)), rewards, initial_states)


def build_bandit() -> DecisionProcess:
    """Make a state the counts of wins and losses of the first arm, and then of the second."""
    states = [counts for counts in product(range(HORIZON + 1), repeat=4) if sum(counts) <= HORIZON]
    state_indices = {counts: index for index, counts in enumerate(states)}
    transitions = []
    rewards = np.zeros((len(states), 2))
    for arm in range(2):
        entries = []
        for counts, index in state_indices.items():
            win_count, loss_count = counts[2 * arm : 2 * arm + 2]
            win_probability = (win_count + 1) / (win_count + loss_count + 2)
            rewards[index, arm] = win_probability
            for outcome, probability in enumerate((win_probability, 1 - win_probability)):
                next_counts = list(counts)
                next_counts[2 * arm + outcome] += 1
                entries.append((probability, index, state_indices.get(tuple(next_counts), index)))
        probabilities, row_indices, column_indices = zip(*entries, strict=True)
        transitions.append(sparse.csr_matrix((probabilities, (row_indices, column_indices))))
    return DecisionProcess(transitions, rewards, [0])


def time_solver(
    build_process: Callable[[], DecisionProcess], make_solver: Callable[..., mdp.MDP]
) -> dict[str, float]:
    start_time = time.perf_counter()
    process = build_process()
    solve_start_time = time.perf_counter()
    with redirect_stdout(StringIO()):
        solver = make_solver(process.transitions, process.rewards)
        solver.run()
    end_time = time.perf_counter()
    values = np.reshape(solver.V, (len(process.rewards), -1))
    return {
        "value": values[process.initial_states, 0].mean(),
        "solve_seconds": end_time - solve_start_time,
        "total_seconds": end_time - start_time,
    }


def main() -> None:
    warnings.simplefilter("ignore")
    make_patch_solver = partial(mdp.PolicyIteration, discount=DISCOUNT_PER_TICK**20)
    make_bandit_solver = partial(mdp.FiniteHorizon, discount=1, N=HORIZON)
    results = {
        "patch": time_solver(build_patch, make_patch_solver),
        "bandit": time_solver(build_bandit, make_bandit_solver),
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
