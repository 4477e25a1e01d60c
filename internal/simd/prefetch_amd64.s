//go:build goexperiment.simd

#include "textflag.h"

// func prefetchEach(table unsafe.Pointer, size uintptr, places []uint32)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVQ table+0(FP), AX
	MOVQ size+8(FP), BX
	MOVQ places_base+16(FP), SI
	MOVQ places_len+24(FP), CX

next:
	MOVL       (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        next
	RET
