// Starts a job at a hard-wired address, and blindly tries again.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	post := func() (*http.Response, error) {
		return http.Post("https://jobs.example.test/jobs", "application/json", nil)
	}
	reply, err := post()
	if err != nil {
		time.Sleep(time.Second)
		reply, err = post()
	}
	if err == nil {
		_, err = io.Copy(os.Stdout, reply.Body)
	}
	if err != nil {
		log.Fatal(err)
	}
}
