package sandbox

import "testing"

func TestRuns(t *testing.T) {
	if _, err := Run("./status", 1); err != nil {
		t.Fatal(err)
	}
}

func TestCounts(t *testing.T) {
	t.Log("counting")
	lines, err := Run("./list", 1)
	if err != nil {
		t.Fatalf("no lines: %v", err)
	}
	if lines != 5 {
		t.Errorf("got %d lines", lines)
	}
}

func TestCountsAgain(t *testing.T) {
	if lines, err := Run("./other", 1); err != nil || lines != 5 {
		t.Errorf("got %d lines and %v", lines, err)
	}
}

func TestRetries(t *testing.T) {
	if _, err := Run("./migrate", 2); err != nil {
		panic(err)
	}
}

func TestPlain(t *testing.T) {}
