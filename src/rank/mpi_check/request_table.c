#include "rank/mpi_check/request_table.h"

#include "rank/mpi_check/table.h"

enum {
    MAX_SEARCHED = 64,
};

static RkTable oldest_by_handle;

RkRequest *rk_request_table_peek(RkWord handle)
{
    return rk_table_get(&oldest_by_handle, handle);
}

bool rk_request_table_add(RkRequest *request, bool is_oldest)
{
    RkRequest *oldest = rk_request_table_peek(request->handle);
    request->newer = oldest ? oldest : request;
    request->older = oldest ? oldest->older : request;
    request->older->newer = request;
    request->newer->older = request;
    return (oldest && !is_oldest) || rk_table_set(&oldest_by_handle, request->handle, request);
}

// Returns the only request of the ring that was made at @address, or NULL.
static RkRequest *find_by_address(RkRequest *oldest, RkWord address)
{
    RkRequest *found = NULL, *request = oldest;
    for (int i = 0; i < MAX_SEARCHED; i++) {
        if (request->address == address && found) {
            return NULL;
        }
        found = request->address == address ? request : found;
        if ((request = request->newer) == oldest) {
            return found;
        }
    }
    return NULL;
}

RkRequest *rk_request_table_take(RkWord handle, RkWord address)
{
    RkRequest *oldest = rk_request_table_peek(handle);
    if (!oldest) {
        return NULL;
    }
    bool is_alone = oldest->newer == oldest;
    RkRequest *found = is_alone ? oldest : address ? find_by_address(oldest, address) : NULL;
    RkRequest *request = found ? found : oldest;
    request->is_guess = !found;
    request->older->newer = request->newer;
    request->newer->older = request->older;
    if (request == oldest) {
        rk_table_set(&oldest_by_handle, handle, is_alone ? NULL : request->newer);
    }
    return request;
}

void rk_request_table_visit(void (*visit)(const RkRequest *request, void *data), void *data)
{
    for (size_t i = 0; i < oldest_by_handle.size; i++) {
        const RkRequest *oldest = oldest_by_handle.slots[i].value;
        for (const RkRequest *request = oldest; request;
             request = request->newer == oldest ? NULL : request->newer) {
            visit(request, data);
        }
    }
}
