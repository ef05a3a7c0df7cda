/* The rules of the `core` profile for jobs: their work, and cancelling them. */
#include "suites/check/judges.h"

static void judge_work(struct checker *checker, const struct handle_state *job)
{
    if (!current_event(&checker->model)->is_from_thread)
        REPORT(checker, WORK_ON_LOOP, .subject = job);
    else if (job->work_began)
        REPORT(checker, WORKED_TWICE, .subject = job);
    else if (job->was_cancelled_in_queue || (job->was_cleared && job->state != STATE_WAITING))
        REPORT(checker, CANCELLED_JOB_WORKED, .subject = job, .since = job->changed);
}

static void judge_completion(struct checker *checker, const struct handle_state *job)
{
    const struct model *model = &checker->model;
    if (!(current_event(model)->argument & LC_CANCELLED)) {
        if (model->facts.is_from_driver ? is_held(job) : !job->work_ended)
            REPORT(checker, CALLED_BEFORE_WORK, .subject = job,
                   .word = job->work_began ? "returned" : "been done",
                   .rule = job->was_cleared && !job->work_began ? "job-cancel" : NULL);
    } else if (job->work_began || !job->was_cleared) {
        REPORT(checker, FALSE_CANCEL, .subject = job,
               .word = job->work_began ? "its work had begun" : "nobody had cancelled it");
    }
}

void judge_job(struct checker *checker, const struct handle_state *job)
{
    const struct event *event = current_event(&checker->model);
    if (event->type == EVENT_WORK_BEGIN)
        judge_work(checker, job);
    else if (job->state != STATE_WAITING)
        return;
    else if (event->type == EVENT_BEGIN)
        judge_completion(checker, job);
    else if (event->type == EVENT_CLEAR && event->value == LC_STOPPED && job->work_began)
        REPORT(checker, FALSE_CANCEL, .subject = job, .word = "its work had begun");
}
