// Wilson's logistic model. The log odds of arm 1 are
//   (mean difference + information_bonus * information difference + bias) / (noise * sqrt(2)).
// The differences are those of the alternative minus the chosen arm, so arm_difference is 1 if the
// alternative is arm 1, and otherwise -1. cell_index selects each decision's parameters.
vector compute_logistic_differences(
    real weight, vector information_bonus, vector bias, vector noise, data array[] int cell_index,
    data vector mean_difference, data vector information_difference, data vector arm_difference) {
  return (mean_difference + information_bonus[cell_index] .* information_difference
          + bias[cell_index] .* arm_difference) .* (weight / sqrt2() ./ noise)[cell_index];
}
