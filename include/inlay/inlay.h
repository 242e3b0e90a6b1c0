/* The C interface, for C99 and later. Link libinlay, or CMake's inlay::compiled or inlay::shared.
 *
 * A call that can fail returns a status, and inlay_error_message() then names the cause. No exception leaves a call.
 * One thread at a time may use a network, except for inlay_cancel(). Inputs and outputs go by position.
 */
#ifndef INLAY_INLAY_H
#define INLAY_INLAY_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum inlay_status {
  INLAY_OK,
  /* The model contradicts itself or its format. */
  INLAY_MALFORMED,
  /* It is valid, but uses something that inlay does not implement. */
  INLAY_UNSUPPORTED,
  /* It needs more memory or threads than it can have. */
  INLAY_OVER_LIMIT,
  INLAY_WRONG_ARGUMENT,
  /* The processor cannot do the work. */
  INLAY_DEVICE,
  INLAY_IO,
  INLAY_CANCELLED
} inlay_status;

typedef enum inlay_type {
  INLAY_FLOAT32,
  INLAY_FLOAT16,
  INLAY_FLOAT64,
  INLAY_INT8,
  INLAY_INT16,
  INLAY_INT32,
  INLAY_INT64,
  INLAY_UINT8,
  INLAY_UINT16,
  INLAY_UINT32,
  INLAY_UINT64,
  INLAY_BOOL,
  INLAY_BFLOAT16
} inlay_type;

enum { INLAY_MAX_RANK = 8 };

typedef struct inlay_binding {
  /* It lasts as long as the network. */
  const char* name;
  inlay_type type;
  /* The present shape. The rank or an extent is -1 until inlay_reshape() or a run settles it. */
  int rank;
  int64_t shape[INLAY_MAX_RANK];
  /* A stored integer q stands for (q - zero_point) * scale. The scale is 0 if the tensor is not quantized. */
  float scale;
  int32_t zero_point;
} inlay_binding;

typedef struct inlay_options inlay_options;
typedef struct inlay_network inlay_network;

/* As in "1.1.0". */
const char* inlay_version(void);

/* Of the calling thread's last failure. It lasts until that thread's next one. */
const char* inlay_error_message(void);

inlay_status inlay_options_create(inlay_options** options);
/* Null is ignored. Networks do not need their options once they are loaded. */
void inlay_options_destroy(inlay_options* options);
/* The default is 1. With 0 there is one for each big core. */
inlay_status inlay_options_set_threads(inlay_options* options, size_t threads);
/* INLAY_FLOAT32, the default, or INLAY_FLOAT16. */
inlay_status inlay_options_set_precision(inlay_options* options, inlay_type precision);
/* A feature level, such as "neon". The default is the fastest that the processor runs. */
inlay_status inlay_options_set_target(inlay_options* options, const char* target);
/* A folder that keeps the packed weights, for later loads and other processes to share. The default is none. */
inlay_status inlay_options_set_weight_cache(inlay_options* options, const char* folder);

/* These load an .inlay file. `options` may be null. After a failure, *network is null. */
inlay_status inlay_load(const char* path, const inlay_options* options, inlay_network** network);
/* The bytes must outlive the network, and all that share its weights. */
inlay_status inlay_load_bytes(const void* bytes, size_t size, const inlay_options* options, inlay_network** network);
/* Another network on the same weights, for another thread. Either may be destroyed first. */
inlay_status inlay_make_context(const inlay_network* network, inlay_network** context);
/* Null is ignored. */
void inlay_destroy(inlay_network* network);

/* For null, these give 0, "" and INLAY_FLOAT32. */
size_t inlay_input_count(const inlay_network* network);
size_t inlay_output_count(const inlay_network* network);
const char* inlay_target(const inlay_network* network);
inlay_type inlay_precision(const inlay_network* network);

inlay_status inlay_input_binding(const inlay_network* network, size_t index, inlay_binding* binding);
inlay_status inlay_output_binding(const inlay_network* network, size_t index, inlay_binding* binding);
inlay_status inlay_find_input(const inlay_network* network, const char* name, size_t* index);
inlay_status inlay_find_output(const inlay_network* network, const char* name, size_t* index);

/* Sets an input's dynamic extents. A new shape zeroes the input. */
inlay_status inlay_reshape(inlay_network* network, size_t index, const int64_t* shape, size_t rank);

/* An input's own memory, to be filled, which lasts until it is reshaped. `type` must be its type. `count`, which may
 * be null, receives the number of elements. */
inlay_status inlay_input(inlay_network* network, size_t index, inlay_type type, void** data, size_t* count);

inlay_status inlay_run(inlay_network* network);

/* The last run's result, which lasts until the next run. The arguments are as for inlay_input(). */
inlay_status inlay_output(inlay_network* network, size_t index, inlay_type type, const void** data, size_t* count);

/* From any thread: the run in progress, if there is one, fails with INLAY_CANCELLED at its next layer. */
void inlay_cancel(inlay_network* network);

/* Returns a stateful model to its initial state. */
void inlay_reset(inlay_network* network);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
