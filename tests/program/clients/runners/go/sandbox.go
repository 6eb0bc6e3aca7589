// With FIXED set, Run checks the exit code and does not retry.
package sandbox

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
)

func send(command string) (*http.Response, error) {
	body := `{"waitForCompletion": true, "command": "` + command + `"}`
	return http.Post(os.Getenv("MISFIRE_SANDBOX_URL")+"/process", "", strings.NewReader(body))
}

func Run(command string, attempts int) (int, error) {
	fixed := os.Getenv("FIXED") != ""
	var reply *http.Response
	var err error
	for ; reply == nil && attempts > 0 && (err == nil || !fixed); attempts-- {
		reply, err = send(command)
	}
	if err != nil {
		return 0, err
	}
	var done struct {
		Stdout   string
		ExitCode int
	}
	err = json.NewDecoder(reply.Body).Decode(&done)
	if fixed && done.ExitCode != 0 {
		err = errors.New("it failed")
	}
	return strings.Count(done.Stdout, "\n"), err
}
