/* An STM32F405, as on the Netduino Plus 2. There is no heap. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1024K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}

ENTRY(reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.*)
  } > FLASH

  .rodata : {
    *(.rodata .rodata.*)
    . = ALIGN(4);
    constructors_start = .;
    KEEP(*(SORT(.init_array.*) .init_array))
    constructors_end = .;
  } > FLASH

  /* First in RAM, so that a stack that overflows faults and spoils nothing. */
  .stack (NOLOAD) : {
    stack_start = .;
    . += 8K;
    stack_end = .;
  } > RAM

  .data : ALIGN(4) {
    data_start = .;
    *(.data .data.*)
    . = ALIGN(4);
    data_end = .;
  } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4) {
    zeros_start = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(4);
    zeros_end = .;
  } > RAM

  /DISCARD/ : { *(.ARM.exidx*) }
}
