// Package program makes devices hold what was planned. It sends what is wanted
// minus what is confirmed, in an order that is safe while old and new coexist,
// and records each answer. A write that fails leaves its place unknown and is
// listed in the session's Failures. It decides nothing.
package program
