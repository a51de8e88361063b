// Kalman filter, in terms of deviation = mean - center. For the chosen arm, whose noise is
// noise_sd * noise_ratio:
//   gain = variance / (variance + noise^2)
//   deviation <- deviation + gain * (reward - center - deviation)
//   variance <- (1 - gain) * variance = gain * noise^2
// Then, for every arm on every trial:
//   deviation <- decay * deviation
//   variance <- decay^2 * variance + drift_sd^2
// and both move towards their initial values, if forgetting is above 0.
//
// Entry n + 1 of posterior_deviation and posterior_variance is the chosen arm's state just after
// decision n, and entry 1 that of an unplayed arm. The state indices select each arm's latest
// entry. A drift index is 1 + the number of trials since then. alternative_is_offered holds 0 or
// 1, and is empty in a model without scaled_value.
vector compute_kalman_differences(
    real value_weight, real uncertainty_weight, real scaled_value_weight,
    real initial_mean, real initial_sd, real noise_sd, real drift_sd, real decay, real center,
    real forgetting, real min_total_sd,
    data vector reward, data vector noise_ratio, data vector alternative_is_offered,
    data array[] int chosen_state_index, data array[] int alternative_state_index,
    data array[] int chosen_drift_index, data array[] int alternative_drift_index) {
  int decision_count = size(reward);
  int alternative_count = size(alternative_state_index) %/% decision_count;
  int max_drift_index = max(max(chosen_drift_index), max(alternative_drift_index));
  // A safe arm's variance reaches 0. This keeps its gain, its SD and their gradients finite.
  real epsilon = 1e-100;

  // The drift and the forgetting of one trial, combined.
  real trial_retention = (1 - forgetting) * decay;
  real trial_deviation = forgetting * (initial_mean - center);
  real trial_variance = square((1 - forgetting) * drift_sd)
                        + (1 - square(1 - forgetting)) * square(initial_sd);

  // Over k - 1 trials, a deviation becomes deviation * retention[k] + added_deviation[k], and a
  // variance becomes variance * retention[k]^2 + added_variance[k].
  vector[max_drift_index] retention;
  vector[max_drift_index] added_deviation;
  vector[max_drift_index] added_variance;
  retention[1] = 1;
  added_deviation[1] = 0;
  added_variance[1] = 0;
  for (k in 2:max_drift_index) {
    retention[k] = trial_retention * retention[k - 1];
    added_deviation[k] = fma(trial_retention, added_deviation[k - 1], trial_deviation);
    added_variance[k] = fma(square(trial_retention), added_variance[k - 1], trial_variance);
  }
  vector[max_drift_index] squared_retention = square(retention);

  // The chosen arm's state just before each decision.
  vector[decision_count] chosen_deviation;
  vector[decision_count] chosen_variance;
  vector[decision_count] noise_variance = square(noise_sd) * square(noise_ratio);
  vector[decision_count + 1] posterior_deviation;
  vector[decision_count + 1] posterior_variance;
  posterior_deviation[1] = initial_mean - center;
  posterior_variance[1] = square(initial_sd);
  for (n in 1:decision_count) {
    int k = chosen_drift_index[n];
    chosen_deviation[n] = fma(posterior_deviation[chosen_state_index[n]], retention[k],
                              added_deviation[k]);
    chosen_variance[n] = fma(posterior_variance[chosen_state_index[n]], squared_retention[k],
                             added_variance[k]);
    real gain = chosen_variance[n] / (chosen_variance[n] + noise_variance[n] + epsilon);
    posterior_deviation[n + 1] = fma(gain, reward[n] - center - chosen_deviation[n],
                                     chosen_deviation[n]);
    posterior_variance[n + 1] = gain * noise_variance[n];
  }

  vector[size(alternative_state_index)] alternative_variance
    = posterior_variance[alternative_state_index] .* squared_retention[alternative_drift_index]
      + added_variance[alternative_drift_index];
  vector[size(alternative_state_index)] value_differences = subtract_chosen(
    chosen_deviation,
    posterior_deviation[alternative_state_index] .* retention[alternative_drift_index]
    + added_deviation[alternative_drift_index]);
  vector[size(alternative_state_index)] differences
    = value_weight * value_differences
      + uncertainty_weight * subtract_chosen(sqrt(chosen_variance + epsilon),
                                             sqrt(alternative_variance + epsilon));
  if (size(alternative_is_offered)) {
    for (n in 1:decision_count) {
      real total_variance = chosen_variance[n];
      for (a in 0:(alternative_count - 1)) {
        int i = a * decision_count + n;
        if (alternative_is_offered[i] > 0) total_variance += alternative_variance[i];
      }
      real weight = scaled_value_weight / fmax(sqrt(total_variance + epsilon), min_total_sd);
      for (a in 0:(alternative_count - 1)) {
        int i = a * decision_count + n;
        differences[i] += weight * value_differences[i];
      }
    }
  }
  return differences;
}
