// Package e2e tests the real binaries, on loopback, each test with a HOME of its own.
package e2e
