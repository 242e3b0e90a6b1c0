/* The demo's model from C99: cc classify.c $(pkg-config --cflags --libs inlay-c) */
#include <inlay/inlay.h>
#include <stdio.h>

enum { side = 28 };

static void draw_trousers(float* image) {
  for (int y = 0; y < side; ++y) {
    for (int x = 9; x < 19; ++x) {
      const int is_between_legs = y > 8 && (x == 13 || x == 14);
      image[y * side + x] = is_between_legs ? 0.0F : 0.8F;
    }
  }
}

static inlay_status classify(inlay_network* net) {
  void* image = NULL;
  const void* output = NULL;
  size_t classes = 0;
  inlay_status status = inlay_input(net, 0, INLAY_FLOAT32, &image, NULL);
  if (status == INLAY_OK) {
    draw_trousers(image);
    status = inlay_run(net);
  }
  if (status == INLAY_OK) {
    status = inlay_output(net, 0, INLAY_FLOAT32, &output, &classes);
  }
  if (status == INLAY_OK) {
    const float* scores = output;
    size_t best = 0;
    for (size_t i = 1; i < classes; ++i) {
      best = scores[i] > scores[best] ? i : best;
    }
    printf("class %zu\n", best);
  }
  return status;
}

int main(void) {
  inlay_network* net = NULL;
  inlay_status status = inlay_load("model.inlay", NULL, &net);
  if (status == INLAY_OK) {
    status = classify(net);
  }
  if (status != INLAY_OK) {
    fprintf(stderr, "%s\n", inlay_error_message());
  }
  inlay_destroy(net);
  return status != INLAY_OK;
}
