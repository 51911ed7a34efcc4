"""What happens to graphs and models when processes die, servers restart and disks fill up."""
