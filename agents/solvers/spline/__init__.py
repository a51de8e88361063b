"""Approximate values for large restless and novelty bandits, after Averbeck (2015).

The arm with the highest mean is the leading arm. Each other arm is described by cubic B-splines of
its gap to that mean and of its SD, which are summed over those arms. A state's value is a quadratic
form in the splines. Bellman backups at sampled states alternate with least-squares fits, once for
each number of remaining trials.

Means and SDs are standardised: in units of the prior's SD, with the prior's mean at 0.
"""
