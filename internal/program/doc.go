// Package program makes devices hold what was planned. Each writer sends what is
// wanted minus what is confirmed, as far as its prerequisites allow, and records
// each answer. A write that fails leaves its place unknown, and is tried again
// after a back-off of that place alone. Nothing here waits.
//
// Answers only record. What follows from them is decided in each writer's
// Advance, which its owner calls once it has told the writer what has changed.
package program
