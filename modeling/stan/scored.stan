// A term learns from every answered decision, but a forced one has no likelihood. Returns the
// entries of differences that belong to free decisions. scored_index is empty if all are free.
vector select_scored(data array[] int scored_index, vector differences) {
  if (size(scored_index)) return differences[scored_index];
  return differences;
}
