// Six goroutines run two commands each, and the fourth retries blindly.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
)

func run(command string, attempts int) string {
	body := `{"waitForCompletion": true, "command": "` + command + `"}`
	reply, err := http.Post(os.Getenv("MISFIRE_SANDBOX_URL")+"/process", "", strings.NewReader(body))
	if err != nil && attempts > 1 {
		return run(command, attempts-1)
	} else if err != nil {
		panic(err)
	}
	defer reply.Body.Close()
	var done struct{ Pid string }
	json.NewDecoder(reply.Body).Decode(&done)
	return done.Pid
}

func main() {
	var pids [6]string
	var all sync.WaitGroup
	for number, attempts := range []int{1, 1, 1, 2, 1, 1} {
		all.Add(1)
		go func(number, attempts int) {
			defer all.Done()
			pids[number] = run(fmt.Sprint("echo ", number), 1) + run(fmt.Sprint("./work ", number), attempts)
		}(number, attempts)
	}
	all.Wait()
	fmt.Println(pids)
}
