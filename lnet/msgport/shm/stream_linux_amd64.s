#include "go_asm.h"
#include "textflag.h"

// func streamChunk(dst, src *[chunkSize]byte)
TEXT ·streamChunk(SB), NOSPLIT, $0-16
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	LEAQ const_chunkSize(SI), CX

line:
	MOVOU  (SI), X0
	MOVOU  16(SI), X1
	MOVOU  32(SI), X2
	MOVOU  48(SI), X3
	MOVNTO X0, (DI)
	MOVNTO X1, 16(DI)
	MOVNTO X2, 32(DI)
	MOVNTO X3, 48(DI)
	ADDQ   $64, SI
	ADDQ   $64, DI
	CMPQ   SI, CX
	JNE    line

	// Otherwise the store that announces the chunk could pass these.
	SFENCE
	RET
