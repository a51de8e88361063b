"""The player that takes the action with the highest value according to the task's solver."""

from yoked.agents.beliefs import has_belief, make_initial_belief
from yoked.agents.solvers.base import SolverSettings, make_solver_state
from yoked.agents.solvers.registry import get_solver
from yoked.core.logs import get_logger
from yoked.experiment.player import Agent
from yoked.experiment.randomness import RandomStreams
from yoked.experiment.task import Arrays, Floats, Observation, Outcome, Task

logger = get_logger(__name__)


class OptimalPlayer(Agent):
    """Breaks ties at random, except that it prefers stopping to `Solver.continue_action`."""

    player_type = "optimal"
    has_random_state = False

    def __init__(self, settings: SolverSettings | None = None) -> None:
        self._settings = settings
        self._logged_approximation = ""

    def start(self, task: Task, random: RandomStreams) -> None:
        super().start(task, random)
        self.solver = get_solver(task, self._settings)
        self._belief = make_initial_belief(task, len(random)) if has_belief(task) else None
        approximation = self.solver.approximation
        if approximation and approximation != self._logged_approximation:
            self.player_type = "approximately optimal"
            self._logged_approximation = approximation
            logger.warning("The optimal values here are %s.", approximation)

    def get_solver_state(self, observation: Observation) -> Arrays:
        """Condition the belief, if any, on `observation`, and return the solver's state."""
        if self._belief is not None:
            self._belief.update_from_observation(observation)
        return make_solver_state(observation, self._belief)

    def policy(self, observation: Observation) -> Floats:
        return self.solver.find_optimal_actions(self.get_solver_state(observation))

    def observe(self, outcome: Outcome) -> None:
        if self._belief is not None:
            self._belief.observe(outcome)
