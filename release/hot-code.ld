/*
 * Puts the code that the write guard runs side by side. The kernel maps a program in blocks of 64 KiB
 * or more, so code that is scattered costs many times its size in memory and in page faults.
 *
 * The patterns match mangled names. One that matches too much or too little costs only speed.
 */
SECTIONS {
  .text.guard : {
    /* The start of the program, and wade's own part. */
    *(.text.main .text.*4wade4main* .text.*4wade8commands3run17* .text.*wade*commands*hook* .text.*4wade6output*)
    *(.text.*4wade5guard* .text.*wade..guard* .text.*4wade6config* .text._ZN*_$LT$wade..config*)
    *(.text.*4wade5files* .text.*4wade5globs* .text.*4wade3git8pointers* .text.*4wade5state5State*)
    *(.text.*4wade6agents8built_in* .text.*built_in_name* .text.*10wade_graph5order*)
    *(.text.*wade*agents*dialect* .text.*wade*agents*notes* .text.*wade*agents*program* .text.*wade6agents*4home*)
    /* The parsers of the command line, the payload, the config and the shell. */
    *(.text.*clap_builder6parser* .text.*clap_builder7builder* .text.*clap_builder..builder* .text.*clap_lex*)
    *(.text.*clap_builder4util* .text.*clap_builder7mkeymap* .text.*globset* .text.*encoding_rs*)
    *(.text.*_ZN4toml* .text.*toml..de* .text.*toml_parser* .text.*serde_ignored* .text.*serde_path_to_error*)
    *(.text.*_ZN10serde_json* .text.*serde_json..de* .text.*serde_json..read* .text.*serde_json..value*)
    *(.text.*_ZN10serde_core* .text.*_$LT$serde_core..*)
    *(.text.*brush_parser* .text.*peg_runtime* .text.*utf8_chars* .text.*6cached* .text.*ahash* .text.*once_cell*)
    /* The standard library. Copies of generic code are merged, so any of them may be the one in use. */
    *(.text.*_ZN3std* .text.*_ZN4core* .text.*_ZN5alloc* .text.*_ZN9hashbrown* .text.*indexmap* .text._R* .text.*._R*)
    *(.text.*_$LT$core..* .text.*_$LT$alloc..* .text.*_$LT$std..* .text.*_$LT$hashbrown..*)
    *(.text.*_$LT$T$u20$as* .text.*_$LT$I$u20$as* .text.*_$LT$$RF$* .text.*_$LT$$u5b$* .text.*_$LT$str$*)
    *crt1.o(.text) *crtbegin*.o(.text)
  }
} INSERT BEFORE .text;
