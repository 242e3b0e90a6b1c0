# Passes on cortex_m.py's table for the MLPerf Tiny models, and fails if a figure is over the project's limit.
function at_most(what, value, limit) {
  if (value > limit) {
    print what " is " value ", over its limit of " limit
    failed = 1
  }
}

BEGIN {
  FS = " *\\| *"
  arena["kws_dscnn_int8"] = 17232
  arena["resnet8_int8"] = arena["vww_mobilenet_int8"] = 40960
  arena["anomaly_autoencoder_int8"] = 1160
}

{ print }

$2 in arena {
  at_most("the arena", $5, arena[$2])
  at_most("the stack", $6, 1023)
  if ($2 ~ /^kws/) at_most("the code", $7, 12 * 1024)
  if ($2 !~ /^anomaly/) mean[$3] += $10 / 3
}

END {
  at_most("the mean per MAC on the M4", mean["cortex-m4"], 2.5)
  at_most("the mean per MAC on the M55", mean["cortex-m55"], 0.6)
  exit failed
}
