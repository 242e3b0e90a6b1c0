# cpack reads this before it makes each package.
if(CPACK_INLAY_REFUSAL)
  message(FATAL_ERROR "${CPACK_INLAY_REFUSAL}")
endif()
if(CPACK_INLAY_PROGRAM AND NOT EXISTS "${CPACK_INLAY_PROGRAM}")
  message(FATAL_ERROR "The inlay command is not built. Build the target inlay_cli first.")
endif()
