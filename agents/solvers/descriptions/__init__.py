"""What `yoked solve` reports and plots of a solution. Nothing here affects action values."""
