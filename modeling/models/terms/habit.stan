// Habit trace: habit <- habit + alpha_h * ([arm was chosen] - habit), for every arm.
//
// habit[n + 1] is the chosen arm's trace, times weight, just after decision n, and habit[1] that
// of an unplayed arm. The state indices select each arm's latest entry. An answer lag is 1 + the
// number of answered decisions since then in which the trace has decayed.
vector compute_habit_differences(
    real weight, real alpha_h,
    data array[] int chosen_state_index, data array[] int alternative_state_index,
    data array[] int chosen_answer_lag, data array[] int alternative_answer_lag) {
  real increment = weight * alpha_h;

  // retention[k] = (1 - alpha_h)^(k - 1)
  vector[max(max(chosen_answer_lag), max(alternative_answer_lag)) + 1] retention;
  retention[1] = 1;
  retention[2] = 1 - alpha_h;
  for (k in 3:size(retention)) retention[k] = retention[k - 1] * retention[2];

  vector[size(chosen_state_index) + 1] habit;
  habit[1] = 0;
  for (n in 1:size(chosen_state_index)) {
    habit[n + 1] = fma(habit[chosen_state_index[n]], retention[chosen_answer_lag[n] + 1],
                       increment);
  }
  return subtract_chosen(habit[chosen_state_index] .* retention[chosen_answer_lag],
                         habit[alternative_state_index] .* retention[alternative_answer_lag]);
}
