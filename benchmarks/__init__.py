"""Each module runs tadcli beside its peers. See `python -m benchmarks --help`."""
