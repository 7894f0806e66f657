/* Those of Microsoft's intrinsics that the project uses. clang has them built in. */
#ifndef _INC_INTRIN
#define _INC_INTRIN

#ifdef __cplusplus
extern "C" {
#endif

void _ReadWriteBarrier(void);
void _mm_pause(void);
long _InterlockedExchange(long volatile *target, long value);
long _InterlockedExchangeAdd(long volatile *target, long value);
long _InterlockedCompareExchange(long volatile *target, long value, long old);
__int64 _InterlockedExchange64(__int64 volatile *target, __int64 value);
__int64 _InterlockedExchangeAdd64(__int64 volatile *target, __int64 value);
__int64 _InterlockedCompareExchange64(__int64 volatile *target, __int64 value, __int64 old);

#ifdef __cplusplus
}
#endif

#endif
