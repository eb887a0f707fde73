"""The functions of `import tadcli`. Their keyword arguments are named as the flags are."""
