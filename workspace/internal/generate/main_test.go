package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheGeneratedAPIIsCurrent(t *testing.T) {
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../" + output); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("workspace/%s is out of date (%v); run go generate ./workspace", output, err)
	}
}
