"""Where and how an op is computed: devices, the choice of kernel, and memory."""
