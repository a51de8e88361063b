// Delta rule: value <- value + learning_rate * (reward - value) for the chosen arm, where the
// learning rate is alpha_loss for a negative prediction error, and otherwise alpha.
//
// value[n + 1] is the chosen arm's value just after decision n, and value[1] that of an unplayed
// arm. The state indices select each arm's latest entry.
vector compute_delta_differences(
    real weight, real alpha, real alpha_loss, real initial_mean, data vector reward,
    data array[] int chosen_state_index, data array[] int alternative_state_index) {
  vector[size(reward) + 1] value;
  value[1] = initial_mean;
  for (n in 1:size(reward)) {
    real prediction_error = reward[n] - value[chosen_state_index[n]];
    value[n + 1] = fma(prediction_error < 0 ? alpha_loss : alpha, prediction_error,
                       value[chosen_state_index[n]]);
  }
  vector[size(reward) + 1] weighted_value = weight * value;
  return subtract_chosen(weighted_value[chosen_state_index],
                         weighted_value[alternative_state_index]);
}
