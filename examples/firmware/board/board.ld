/* What the emulated boards have in common. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 512K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}
ENTRY(board_reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) } > flash
  .rodata : { *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .init_array : { KEEP(*(.init_array*)) } > flash
  ASSERT(SIZEOF(.init_array) == 0, "the start-up code runs no static constructors")

  .data : ALIGN(4) { board_data_begin = .; *(.data*) board_data_end = .; } > ram AT > flash
  board_data_source = LOADADDR(.data);
  .bss : { board_zeros_begin = .; *(.bss*) *(COMMON) . = ALIGN(8); board_zeros_end = .; } > ram

  board_stack_top = ORIGIN(ram) + LENGTH(ram);
  board_stack_limit = board_stack_top - 32K;
  ASSERT(board_zeros_end <= board_stack_limit, "there is no room for the stack")
}
