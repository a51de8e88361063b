"""Stan's pointwise log-likelihood, for checking it against NumPy's."""

import tempfile

import cmdstanpy

from yoked.experiment.task import Floats
from yoked.modeling.models.choices import Choices
from yoked.modeling.models.likelihood import LikelihoodEvaluator
from yoked.modeling.models.model import Model
from yoked.modeling.stan.compiler import compile_programs
from yoked.modeling.stan.program import generate_program
from yoked.modeling.stan.single_data import make_single_data


def sample_log_likelihood(model: Model, choices: Choices) -> tuple[Floats, Floats]:
    """Run a short chain of the model's Stan program.

    Returns
    -------
    draws : ndarray, shape (draw_count, parameter_count)
    log_likelihood : ndarray, shape (scored_count, draw_count)
    """
    (executable,) = compile_programs([generate_program(model, choices, "single")]).values()
    data = make_single_data(LikelihoodEvaluator(model, choices)) | {"save_pointwise": 1}
    with cmdstanpy.disable_logging(), tempfile.TemporaryDirectory() as output_directory:
        fit = cmdstanpy.CmdStanModel(exe_file=executable).sample(
            data,
            chains=1,
            iter_warmup=30,
            iter_sampling=5,
            seed=1,
            sig_figs=18,
            show_progress=False,
            output_dir=output_directory,
        )
        return fit.stan_variable("fitted_values"), fit.stan_variable("log_lik").T
