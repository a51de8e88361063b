"""Which arms a trial shows, and in which order, before any counterbalancing."""

from yoked.experiment.tasks.arms import Arms
from yoked.experiment.tasks.designs import DesignedArms
from yoked.experiment.tasks.offers import NO_SIDE
from yoked.stimuli.scenes.base import SceneObservation


def has_random_sides(task: Arms) -> bool:
    return isinstance(task, DesignedArms) and task.swap_sides


def list_offered_arms(task: Arms, observation: SceneObservation) -> list[int]:
    if not task.has_offers or "offered" not in observation:
        return list(range(task.arms))
    return [arm for arm, is_offered in enumerate(observation["offered"]) if is_offered]


def arrange_arms(task: Arms, observation: SceneObservation) -> dict[int, int]:
    """Return the position of each arm on the screen, including any that cannot be chosen."""
    if has_random_sides(task) and observation:
        return {arm: side for arm, side in enumerate(observation["side"]) if side != NO_SIDE}
    if not isinstance(task, DesignedArms) or not task.has_subsets:
        return {arm: arm for arm in range(task.arms)}
    offered_arms = list_offered_arms(task, observation)
    if observation and len(offered_arms) > 1:
        return {arm: position for position, arm in enumerate(offered_arms)}
    return {arm: _get_usual_position(task, arm) for arm in offered_arms}


def _get_usual_position(task: DesignedArms, arm: int) -> int:
    """Return a position that `arm` has in free trials."""
    for offer_set in task.offer_sets:
        if arm in offer_set:
            return sorted(offer_set).index(arm)
    return arm * task.max_offer_size // task.arms
