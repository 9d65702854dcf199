// Lets a kernel take its parameter's address without a copy for each thread.
#if __CUDA_ARCH__ >= 700
#define DEVICE_ELT_IN_PLACE __grid_constant__
#else
#define DEVICE_ELT_IN_PLACE
#endif
