// Delta rule with forgetting, in terms of deviation = value - initial_mean. For the chosen arm:
//   deviation <- deviation + learning_rate * (reward - value)
// where the learning rate is alpha_loss for a negative prediction error, and otherwise alpha.
// Then, for every arm on every trial:
//   deviation <- (1 - forgetting) * deviation
//
// learned_deviation[n + 1] is the chosen arm's state after it has learned from decision n, and
// entry 1 that of an unplayed arm. The state indices select each arm's latest entry. A drift index
// is 1 + the number of trials since then.
vector compute_forgetting_differences(
    real weight, real alpha, real alpha_loss, real forgetting, real initial_mean,
    data vector reward,
    data array[] int chosen_state_index, data array[] int alternative_state_index,
    data array[] int chosen_drift_index, data array[] int alternative_drift_index) {
  // retention[k] = (1 - forgetting)^(k - 1)
  vector[max(max(chosen_drift_index), max(alternative_drift_index)) + 1] retention;
  retention[1] = 1;
  retention[2] = 1 - forgetting;
  for (k in 3:size(retention)) retention[k] = retention[k - 1] * retention[2];

  vector[size(reward)] chosen_deviation;  // just before each decision
  vector[size(reward) + 1] learned_deviation;
  learned_deviation[1] = 0;
  for (n in 1:size(reward)) {
    chosen_deviation[n] = learned_deviation[chosen_state_index[n]]
                          * retention[chosen_drift_index[n]];
    real prediction_error = reward[n] - initial_mean - chosen_deviation[n];
    learned_deviation[n + 1] = fma(prediction_error < 0 ? alpha_loss : alpha, prediction_error,
                                   chosen_deviation[n]);
  }
  return weight * subtract_chosen(
    chosen_deviation,
    learned_deviation[alternative_state_index] .* retention[alternative_drift_index]);
}
