// A term that was tabulated on a grid of up to three parameters: returns weight times the
// multilinear interpolation of its table at the given point. Beyond the grid it extrapolates.
//
// nodes holds the axes end to end, all of one length. table holds one vector per grid node, end
// to end, with the last parameter changing fastest.
vector interpolate_table(real weight, vector point, data vector nodes, data vector table) {
  int dimension_count = size(point);
  int axis_length = size(nodes) %/% dimension_count;
  int corner_count = 1;
  int node_count = 1;

  // The corners of the grid cell around the point: their 0-based node indices and their weights.
  array[8] int corner_index = rep_array(0, 8);
  vector[8] corner_weight;
  corner_weight[1] = weight;
  for (dimension in 1:dimension_count) {
    int axis_start = (dimension - 1) * axis_length + 1;
    int lower_index = axis_start;
    while (lower_index < dimension * axis_length - 1 && nodes[lower_index + 1] < point[dimension]) {
      lower_index += 1;
    }
    real upper_weight = (point[dimension] - nodes[lower_index])
                        / (nodes[lower_index + 1] - nodes[lower_index]);
    for (corner in 1:corner_count) {
      corner_index[corner] = corner_index[corner] * axis_length + lower_index - axis_start;
      corner_index[corner_count + corner] = corner_index[corner] + 1;
      corner_weight[corner_count + corner] = corner_weight[corner] * upper_weight;
      corner_weight[corner] *= 1 - upper_weight;
    }
    corner_count *= 2;
    node_count *= axis_length;
  }

  int entry_count = size(table) %/% node_count;
  vector[entry_count] result
    = corner_weight[1] * segment(table, corner_index[1] * entry_count + 1, entry_count);
  for (corner in 2:corner_count) {
    result += corner_weight[corner]
              * segment(table, corner_index[corner] * entry_count + 1, entry_count);
  }
  return result;
}
