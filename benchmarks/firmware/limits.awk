# Passes on cortex_m.py's table for the MLPerf Tiny models, and fails if a figure is over the project's limit.
function at_most(what, value, limit) {
  if (value > limit) {
    print what " is " value ", over its limit of " limit
    failed = 1
  }
}

# Instructions are in millions.
function limits(model, arena_bytes, on_m4, on_m55) {
  arena[model] = arena_bytes
  millions[model, "cortex-m4"] = on_m4
  millions[model, "cortex-m55"] = on_m55
}

BEGIN {
  FS = " *\\| *"
  limits("kws_dscnn_int8", 10550, 5.1, 1.3)
  limits("resnet8_int8", 35128, 18, 3.4)
  limits("vww_mobilenet_int8", 33222, 12, 3.8)
  limits("anomaly_autoencoder_int8", 1160, 0.45, 0.055)
  limits("arm_kws_dscnn_int16", 21100, 9.5, 3.5)
  limits("dtln_lstm_int8", 4096, 0.9, 0.25)
}

{ print }

$2 in arena {
  at_most("the arena", $5, arena[$2])
  at_most("the stack", $6, 1023)
  at_most("the count of instructions", $9, millions[$2, $3] * 1000000)
  if ($2 ~ /^kws/) at_most("the code", $7, 14000)
  if ($2 ~ /^vww/) at_most("the size of the weights", $8, 100000)
}

END { exit failed }
