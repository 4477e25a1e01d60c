package simd

// OrderFloats sets dst[i] to an integer that compares as the float with the bits values[i] does in
// SQL, given the masks of its magnitude and of infinity. Sign and magnitude become two's complement,
// which makes the zeros equal, and every NaN lies just above infinity. dst may be values.
func OrderFloats(dst, values []int64, magnitudeBits, infinity int64) {
	values = values[:len(dst)]
	for i := orderFloatsVector(dst, values, magnitudeBits, infinity); i < len(dst); i++ {
		sign, magnitude := values[i]>>63, values[i]&magnitudeBits
		if magnitude > infinity {
			sign, magnitude = 0, infinity+1
		}
		dst[i] = (magnitude ^ sign) - sign
	}
}
