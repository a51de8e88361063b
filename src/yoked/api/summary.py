"""`yoked summary`."""

lazy import pandas as pd

from yoked.api.options import RecordsArgument, UnblindingOption, document_parameters
lazy from yoked.api.load import load
lazy from yoked.modeling.analysis import measures


@document_parameters
def summary(records: RecordsArgument, *, participants: UnblindingOption = None) -> pd.DataFrame:
    """Summarise reward, regret and the task's standard measures.

    Returns
    -------
    DataFrame
        One row per player and condition, and per task if there are several. `reward` and
        `regret` are means over episodes of each episode's sum. A bandit's regret is NaN without
        the payoffs or means of all arms. The task's measures follow, then `condition`.
        `reward_rate` and `regret_rate` are per free, answered trial, or in `patch` per second, and
        `unfinished` marks a session that stopped early. If any trial is forced, `free_decisions`
        counts the other decisions.
    """
    if participants is not None:
        records = load(records, participants=participants)
    return measures.summarize_records(records)
